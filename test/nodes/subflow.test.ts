import { rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { useBraid } from '../support/braid.js';
import {
  callsTo,
  delay,
  fail,
  gate,
  get,
  hang,
  inBothModes,
  pathsOf,
  post,
  range,
  set,
  subflow,
  x,
} from '../support/flows.js';
import { spend, spendNode } from '../support/spend-node.js';

const t = useBraid({ nodes: [spendNode] });
const turn = (role, content) => ({ role, content });
const said = (content) => ({ history: [turn('user', content)] });

inBothModes((express) => {
  /** Calls `child` from a parent, and gives the subflow task's outputs. */
  async function call(child, inputs = {}) {
    const path = await t.write({ express, ...child });
    const run = await t.run({ express, tasks: { call: subflow(path, inputs, { on_error: 'continue' }) } });
    return run.output.call;
  }
  const echo = { tasks: { seen: set({ inputs: x('inputs') }) }, outputs: { inputs: x('tasks.seen.output.inputs') } };

  test('gives every output of the contract', async () => {
    const server = await t.serve(() => new Promise((resolve) => setTimeout(resolve, 30)));
    const output = await call(
      {
        name: `greeter-${express}`,
        tasks: { wait: get(server, '/'), greet: set({ text: `Hello ${x('inputs.name')}` }) },
        outputs: { response: x('tasks.greet.output.text') },
      },
      { input_data: { name: 'Zoë' } },
    );
    expect(output).toMatchObject({
      status: 'completed',
      response: 'Hello Zoë',
      result: { output: { response: 'Hello Zoë' }, outputs: { greet: { text: 'Hello Zoë' } } },
      agent_context: { history: [turn('assistant', 'Hello Zoë')] },
      child_context: null,
      context_truncated: false,
      error: null,
      summary: expect.stringContaining('greeter'),
    });
    expect(output.elapsed_ms).toBeGreaterThanOrEqual(25);
    expect(await t.braid.runs.get(output.run_id)).toMatchObject({
      status: 'completed',
      input: { name: 'Zoë' },
      step: 'call',
    });
  });

  test('finds its target by path, by name and by UUID', async () => {
    const [name, id] = [`named-${express}`, crypto.randomUUID()];
    await t.write(
      { express, name, id, tasks: { a: set() }, outputs: { response: 'here' } },
      `sub dir/é-${express}.yaml`,
    );
    const parent = await t.write(
      {
        express,
        tasks: {
          path: subflow(`./é-${express}.yaml`),
          name: subflow(name),
          id: subflow(id.toUpperCase()),
          computed: subflow(x('inputs.target')),
        },
      },
      `sub dir/parent-${express}.yaml`,
    );
    const run = await t.braid.start({ workflow: parent, input: { target: `é-${express}.yaml` }, waitSeconds: 100 });
    expect(Object.values(run.output).map((output) => output.response)).toEqual(['here', 'here', 'here', 'here']);
  });

  test('takes the context from child_context, then agent_context, then input_data', async () => {
    const sources = {
      input_data: { context: said('data') },
      agent_context: said('agent'),
      child_context: said('child'),
    };
    const seen = async (inputs) => (await call(echo, inputs)).result.output.inputs.context;
    expect(await seen(sources)).toEqual(said('child'));
    expect(await seen({ ...sources, child_context: '' })).toEqual(said('agent'));
    expect(await seen({ ...sources, child_context: null, agent_context: null })).toEqual(said('data'));
  });

  test("gives back the output's context, else a task's, else the given one, ending with the response", async () => {
    const tasks = { talk: set({ context: said('task') }) };
    const given = { child_context: { ...said('given'), session_id: 's1', extra: 1 } };
    const [ofOutput, ofTask, ofCaller, complete] = await Promise.all([
      call({ tasks, outputs: { reply: 'hi', context: said('output') } }, given),
      call({ tasks, outputs: { reply: 'hi' } }, given),
      call({ tasks: { a: set() }, outputs: { reply: 'hi' } }, given),
      call({ tasks, outputs: { reply: 'hi', context: { history: [turn('assistant', 'hi')] } } }),
    ]);
    expect(ofOutput.child_context.history).toEqual([turn('user', 'output'), turn('assistant', 'hi')]);
    expect(ofTask.agent_context.history[0].content).toBe('task');
    expect(ofCaller.child_context).toEqual({
      history: [turn('user', 'given'), turn('assistant', 'hi')],
      session_id: 's1',
      extra: 1,
    });
    expect(complete.child_context.history).toHaveLength(1);
  });

  test('response_path and context_path apply before outputs are left out', async () => {
    const child = { tasks: { a: set({ lines: ['one', 'two'], talk: said('deep') }) }, outputs: { response: 'plain' } };
    const output = await call(child, {
      response_path: 'outputs.a.lines.1',
      context_path: 'outputs.a.talk',
      return_node_outputs: false,
    });
    expect(output).toMatchObject({
      response: 'two',
      child_context: { history: [turn('user', 'deep'), turn('assistant', 'two')] },
    });
    expect(output.result).toEqual({ output: { response: 'plain' } });
    expect(await call(child, { response_path: 'output.constructor' })).toMatchObject({
      response: 'plain',
      summary: expect.stringContaining('matched nothing'),
    });
  });

  test('return_child_context and child_context_max_bytes bound the context', async () => {
    const child = { tasks: { a: set() }, outputs: { response: 'done' } };
    const child_context = {
      history: [turn('system', 'Be brief.'), ...range(50).map((n) => turn('user', `${n} ${'é'.repeat(100)}`))],
    };
    expect(await call(child, { child_context, return_child_context: false })).toMatchObject({
      agent_context: null,
      child_context: null,
    });
    const cut = await call(child, { child_context, child_context_max_bytes: 1000 });
    expect(cut.context_truncated).toBe(true);
    expect(Buffer.byteLength(JSON.stringify(cut.child_context))).toBeLessThanOrEqual(1000);
    expect([cut.child_context.history.at(0), cut.child_context.history.at(-1)]).toEqual([
      turn('system', 'Be brief.'),
      turn('assistant', 'done'),
    ]);
  });

  test('conversation_id reaches all descendants, child_session_id only the child, and both can be searched', async () => {
    const [conversationId, childSessionId] = [crypto.randomUUID(), crypto.randomUUID()];
    const leaf = await t.write({ express, tasks: { a: set() }, outputs: { response: x('run.conversation_id') } });
    const output = await call(
      { tasks: { down: subflow(leaf) } },
      { conversation_id: conversationId, child_session_id: childSessionId },
    );
    expect(output.result.outputs.down.response).toBe(conversationId);
    expect((await t.braid.runs.list({ conversationId })).items).toHaveLength(2);
    expect((await t.braid.runs.list({ childSessionId })).items).toMatchObject([
      { id: output.run_id, child_session_id: childSessionId },
    ]);
  });

  test("max_parallelism overrides the child's own only when it is written", async () => {
    const most = async (inputs, expected) => {
      const full = gate();
      const server = await t.serve(() => (server.inFlight >= expected && setTimeout(full.open, 100), full.opened));
      await call(
        { max_parallelism: 2, tasks: Object.fromEntries(range(6).map((n) => [`t${n}`, get(server, '/')])) },
        inputs,
      );
      return server.mostInFlight;
    };
    expect(await Promise.all([most({}, 2), most({ max_parallelism: 4 }, 4)])).toEqual([2, 4]);
  });

  test('timeout_seconds cancels the child, whose undo and cleanup run, and the error names it', async () => {
    const server = await t.serve(({ path }) => (path === '/slow' ? hang() : {}));
    const tasks = {
      slow: get(server, '/slow', { undo: post(server, '/undo') }),
      tidy: post(server, '/tidy', {}, { cleanup: true }),
    };
    expect(await call({ timeout: '1h', tasks }, { timeout_seconds: 1 })).toMatchObject({
      status: 'timeout',
      error: expect.stringContaining('timeout_seconds'),
    });
    expect(pathsOf(server).slice(-2)).toEqual(['/undo', '/tidy']);
  });

  test("with no timeout_seconds the child's own timeout applies, and 0 lifts it", async () => {
    const server = await t.serve(() => new Promise((resolve) => setTimeout(resolve, 3000)));
    const child = { timeout: '200ms', tasks: { slow: get(server, '/') } };
    const [own, lifted] = await Promise.all([call(child), call(child, { timeout_seconds: 0 })]);
    expect(own).toMatchObject({ status: 'timeout', error: expect.stringContaining("workflow's timeout") });
    expect(lifted.status).toBe('completed');
  });

  test('a failure names its root cause through every level, and says how to carry on', async () => {
    const leaf = await t.write({ express, name: `leaf-${express}`, tasks: { pay: fail('card declined') } });
    const middle = await t.write({ express, tasks: { down: subflow(leaf) } });
    const run = await t.run({ express, tasks: { call: subflow(middle) } });
    expect(run.error).toMatchObject({
      code: 'SUBFLOW_FAILED',
      task: 'call',
      cause: { task: 'down', cause: { task: 'pay', message: 'card declined' } },
    });
    expect(run.error.message).toContain('on_error');
    expect((await t.braid.inspector.task(run.id, 'call')).output).toMatchObject({
      status: 'failed',
      error: `In workflow "leaf-${express}", task "pay": card declined`,
    });
  });

  test('a call that is refused still gives the outputs', async () => {
    const run = await t.run(
      {
        express,
        tasks: {
          absent: subflow(x('inputs.target'), {}, { on_error: 'continue' }),
          bad: subflow(x('inputs.n'), {}, { on_error: 'continue' }),
        },
      },
      { target: 'no-such-workflow', n: 5 },
    );
    expect(run.output).toMatchObject({
      absent: { status: 'failed', run_id: null, error: expect.stringContaining('no-such-workflow') },
      bad: { status: 'failed', error: expect.stringContaining('workflow_path') },
    });
  });

  test('a calls b calls a is refused at the call with the chain, and so is a workflow on call_stack', async () => {
    const [a, b, id] = [`a-${express}`, `b-${express}`, crypto.randomUUID()];
    await t.write({ express, name: b, tasks: { up: subflow(x('inputs.target')) } }, `${b}.yaml`);
    await t.write(
      { express, name: a, id, tasks: { down: subflow(`${b}.yaml`, { input_data: { target: id } }) } },
      `${a}.yaml`,
    );
    expect((await t.braid.start({ workflow: `${a}.yaml`, waitSeconds: 100 })).error.message).toContain(
      `${a} → ${b} → ${a}`,
    );
    const other = crypto.randomUUID();
    expect(await call({ ...echo, id: other }, { call_stack: [other] })).toMatchObject({
      status: 'failed',
      cause: { code: 'RECURSIVE_CALL' },
    });
  });

  test('the order in which final tasks finish does not change the output', async () => {
    const outputWhenLast = async (last) => {
      const first = gate();
      const server = await t.serve(({ path }) => (path === last ? first.opened : void setTimeout(first.open, 100)));
      const ending = (path) => set({ context: said(path) }, { after: [`get${path.slice(1)}`] });
      const { response, agent_context } = await call({
        tasks: { geta: get(server, '/a'), getb: get(server, '/b'), a: ending('/a'), b: ending('/b') },
      });
      return JSON.stringify([response, agent_context]);
    };
    expect(await outputWhenLast('/a')).toBe(await outputWhenLast('/b'));
  });

  test("the root's cost includes what a grandchild spent before it failed", async () => {
    const leaf = await t.write({ express, tasks: { pay: spend(0.25, { fails: true }) } });
    const middle = await t.write({ express, tasks: { own: spend(0.5), down: subflow(leaf) } });
    const run = await t.run({ express, tasks: { call: subflow(middle) } });
    expect(await t.braid.inspect(run.id, 'cost')).toMatchObject({
      total_usd: 0.75,
      by_task: { call: 0.75 },
      tokens: { total: 30 },
    });
  });

  test('a 5 MB response goes to a subflow and back unchanged', async () => {
    const text = range(500_000)
      .map((n) => `${n}é"`.padEnd(10, '.'))
      .join('');
    const server = await t.serve(() => ({ body: { text } }));
    const child = await t.write({ express, tasks: { a: set() }, outputs: { text: x('inputs.text') } });
    const run = await t.run({
      express,
      tasks: { big: get(server, '/'), call: subflow(child, { input_data: x('tasks.big.output.body') }) },
      outputs: { text: x('tasks.call.output.result.output.text') },
    });
    expect(run.output?.text === text).toBe(true);
  });

  test('an async child is started, and outlives its parent and its cancellation', async ({ expect }) => {
    const release = gate();
    const server = await t.serve(({ path }) => (path === '/child' ? release.opened : hang()));
    const child = await t.write({ express, tasks: { work: get(server, '/child') } });
    const run = await t.start({
      express,
      tasks: { call: subflow(child, { async_execution: true }), stay: get(server, '/parent', { after: ['call'] }) },
    });
    await expect.poll(() => pathsOf(server).sort()).toEqual(['/child', '/parent']);
    await t.braid.runs.cancel(run.id, { waitSeconds: 100 });
    const { output } = await t.braid.inspector.task(run.id, 'call');
    expect(output.status).toBe('started');
    release.open();
    expect(await t.ended({ id: output.run_id })).toMatchObject({ status: 'completed', parent_id: run.id });
  });

  test('cancelling three levels above a waiting grandchild ends every level as cancelled, with its cleanup', async ({
    expect,
  }) => {
    const server = await t.serve(({ path }) => (path === '/wait' ? hang() : {}));
    const level = (name, work) => ({
      express,
      tasks: { work, tidy: post(server, `/${name}`, { status: x('run.status') }, { cleanup: true }) },
    });
    const conversationId = crypto.randomUUID();
    let below = await t.write(level('3', get(server, '/wait')));
    for (const name of ['2', '1']) below = await t.write(level(name, subflow(below)));
    const run = await t.braid.start({ definition: level('0', subflow(below)), conversationId });
    await expect.poll(() => pathsOf(server)).toEqual(['/wait']);
    await t.braid.runs.cancel(run.id, { waitSeconds: 100 });
    expect(pathsOf(server)).toEqual(['/wait', '/3', '/2', '/1', '/0']);
    expect((await t.braid.runs.list({ conversationId })).items.map(({ status }) => status)).toEqual(
      Array(4).fill('cancelled'),
    );
  });
});

describe.concurrent('with waits', () => {
  test.for([
    ['a delay', delay('100ms')],
    ['an approval', { uses: 'utils/approver' }],
  ])('a child that fails after %s gives the parent its own message and task', async ([what, wait], { expect }) => {
    const child = await t.write({ tasks: { wait, pay: fail('card declined', { after: ['wait'] }) } });
    const run = await t.start({ tasks: { call: subflow(child) } });
    if (what === 'an approval') {
      await expect.poll(async () => (await t.braid.approvals.list({ runId: run.id })).total).toBe(1);
      await t.braid.approvals.answer((await t.braid.approvals.list({ runId: run.id })).items[0].id, { approved: true });
    }
    expect((await t.ended(run)).error.cause).toMatchObject({ task: 'pay', message: 'card declined' });
  });

  test('a parent calls the version that it started with, though the file is edited or deleted', async () => {
    const version = (response) => ({ tasks: { a: set() }, outputs: { response } });
    const [edited, deleted] = [await t.write(version('old')), await t.write(version('old'))];
    const after = { after: ['sleep'] };
    const run = await t.start(
      {
        tasks: {
          sleep: { uses: 'utils/wait_for_event' },
          a: subflow(edited, {}, after),
          b: subflow(deleted, {}, after),
          late: subflow(x('inputs.path'), {}, after),
        },
      },
      { path: `./${edited}` },
    );
    await t.write(version('newer'), edited);
    await rm(join(t.folder, deleted));
    await t.braid.events.send(run.id, 'sleep');
    expect((await t.ended(run)).output).toMatchObject({
      a: { response: 'old' },
      b: { response: 'old' },
      late: { response: 'newer' },
    });
  });

  test('the default timeout binds a plain child, and spares one that is built to take long or is async', async () => {
    const [plain, slow] = [await t.write({ tasks: { a: set() } }), await t.write({ tasks: { a: delay('1ms') } })];
    const { output } = await t.run({
      tasks: { plain: subflow(plain), slow: subflow(slow), detached: subflow(plain, { async_execution: true }) },
    });
    const limits = await Promise.all(
      Object.values(output).map(async ({ run_id }) => (await t.braid.core.store.runs.request(run_id)).timeout?.ms),
    );
    expect(limits).toEqual([300_000, undefined, undefined]);
  });

  test('timeout_seconds binds an async child when it is written', async () => {
    const child = await t.write({ tasks: { a: delay('1h') } });
    const { output } = await t.run({ tasks: { call: subflow(child, { async_execution: true, timeout_seconds: 1 }) } });
    expect((await t.ended({ id: output.call.run_id })).status).toBe('timeout');
  });

  test('a file outside the workflows folder is refused, through a symlink too', async () => {
    await writeFile(join(t.home, 'outside.yaml'), 'tasks: { a: { uses: utils/set } }');
    await symlink(join(t.home, 'outside.yaml'), join(t.folder, 'link.yaml'));
    for (const workflow_path of ['../outside.yaml', 'link.yaml']) {
      expect(await t.braid.tools.subflow({ workflow_path })).toMatchObject({
        status: 'failed',
        run_id: null,
        error: expect.stringContaining('outside'),
      });
    }
  });

  test("a child that is terminated in Temporal fails its parent's task", async ({ expect }) => {
    const server = await t.serve();
    const child = await t.write({ tasks: { pay: post(server, '/pay'), wait: delay('1h', { after: ['pay'] }) } });
    const run = await t.start({ tasks: { call: subflow(child) } });
    await expect.poll(() => callsTo(server, '/pay')).toHaveLength(1);
    await t.braid.core.temporal.client.workflow.getHandle((await t.tasks(run)).call.run_id).terminate();
    expect((await t.ended(run)).error).toMatchObject({ code: 'SUBFLOW_CANCELLED', cause: { code: 'TERMINATED' } });
  });
});

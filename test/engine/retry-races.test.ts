// Retries that cross a termination, or a run that is still open.
import { test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { batch, callsTo, delay, gate, inBothModes, keysOf, pathsOf, post, set, subflow, x } from '../support/flows.js';

const t = useBraid();
const terminate = (id) => t.braid.core.temporal.client.workflow.getHandle(id).terminate();

const order = (server, express) => ({
  express,
  tasks: {
    reserve: post(server, '/reserve'),
    charge: post(server, '/charge', {}, { after: ['reserve'], undo: post(server, '/refund') }),
    ship: post(server, '/ship', {}, { after: ['charge'] }),
  },
});

test.for([false, true])(
  'a retry that is terminated before it begins forgets nothing (express: %s)',
  async (express, { expect }) => {
    const server = await t.serve(({ path }) => ({
      status: path === '/ship' && server.requests.length === 3 ? 422 : 200,
    }));
    const first = await t.run(order(server, express));
    await t.stopWorker();
    const second = await t.braid.runs.retry(first.id);
    await terminate(second.id);
    await t.restartWorker();
    expect((await t.retry(second)).status).toBe('completed');
    expect(pathsOf(server).slice(4)).toEqual(['/charge', '/ship']);
    expect(new Set(keysOf(server, '/charge')).size).toBe(2);
  },
);

test.concurrent.for(['run', 'item'])(
  'an express %s undoes nothing once its record says that it was terminated',
  async (kind, { expect }) => {
    const refusal = gate();
    const server = await t.serve(({ path }) =>
      path === '/ship' && server.requests.length === 3 ? refusal.opened.then(() => ({ status: 422 })) : {},
    );
    const workflow_path = await t.write(order(server, true));
    const run = await t.start(
      kind === 'run' ? order(server, true) : { tasks: { each: batch({ workflow_path, items: [1] }) } },
    );
    await expect.poll(() => server.requests, { interval: 5 }).toHaveLength(3);
    const listed = async () =>
      (await t.braid.core.store.runList.page({ parentId: run.id, withChildren: true, limit: 1 }))[0];
    if (kind === 'item') await expect.poll(listed).toBeDefined();
    await terminate(run.id);
    await t.ended(run);
    expect((await t.tasks(kind === 'item' ? await listed() : run)).charge.status).toBe('success');
    refusal.open();
    expect((await t.retry(run)).status).toBe('completed');
    expect(pathsOf(server)).toEqual(['/reserve', '/charge', '/ship', '/ship']);
  },
);

inBothModes((express) => {
  test('a child that waits for a retry of itself can time out, and later takes that result over', async ({
    expect,
  }) => {
    const answer = gate();
    const server = await t.serve(() => (server.requests.length === 1 ? { status: 422 } : answer.opened));
    const child = await t.write({ express, tasks: { pay: post(server, '/pay') } });
    const parent = (timeout_seconds) => ({ express, tasks: { call: subflow(child, { timeout_seconds }) } });
    const path = await t.write(parent(0));
    const first = await t.braid.start({ workflow: path, waitSeconds: 100 });
    const alone = await t.braid.runs.retry((await t.tasks(first)).call.run_id);
    await expect.poll(() => server.requests).toHaveLength(2);

    await t.write(parent(1), path);
    const second = await t.braid.runs.retry(first.id, { latest: true, waitSeconds: 100 });
    expect(second.error).toMatchObject({ code: 'SUBFLOW_TIMEOUT', message: expect.stringContaining(alone.id) });
    await t.write(parent(0), path);
    const third = await t.braid.runs.retry(second.id, { latest: true });
    answer.open();
    expect((await t.ended(third)).status).toBe('completed');
    expect(server.requests).toHaveLength(2);
  });

  test('a mended response_path repeats no call, in a subflow or an item', async ({ expect }) => {
    const server = await t.serve();
    const workflow_path = await t.write({ express, tasks: { pay: post(server, '/pay') }, outputs: { id: { n: 7 } } });
    const parent = (response_path, timeout_seconds) => ({
      express,
      tasks: {
        one: subflow(workflow_path, { response_path }),
        each: batch({ items: [{ workflow_path, response_path, timeout_seconds }] }),
        sum: set({ n: x('tasks.one.output.response.n + tasks.each.output.results[0].response.n') }),
      },
    });
    const path = await t.write(parent('output.wrong', 200));
    const first = await t.braid.start({ workflow: path, waitSeconds: 100 });
    expect(first.error.task).toBe('sum');
    await t.write(parent('output.id', 300), path);
    expect((await t.braid.runs.retry(first.id, { latest: true, waitSeconds: 100 })).output).toEqual({ sum: { n: 14 } });
    expect(server.requests).toHaveLength(2);
  });
});

test.concurrent('a batch is undone when its only item was terminated', async ({ expect }) => {
  const server = await t.serve();
  const workflow_path = await t.write({ tasks: { pay: post(server, '/pay'), wait: delay('1d', { after: ['pay'] }) } });
  const run = await t.start({
    tasks: { each: batch({ workflow_path, items: [1] }, { undo: post(server, '/refund') }) },
  });
  await expect.poll(() => server.requests).toHaveLength(1);
  const [item] = await t.braid.core.store.runList.page({ parentId: run.id, withChildren: true, limit: 1 });
  await expect.poll(async () => (await t.tasks(item)).pay?.status).toBe('success');
  await terminate(item.id);
  expect((await t.ended(run)).status).toBe('failed');
  expect(callsTo(server, '/refund')).toHaveLength(1);
});

test.concurrent('a child that begins after a retry has taken its place ends, and makes no call', async ({ expect }) => {
  const server = await t.serve();
  const { launcher, core } = t.braid;
  const start = await launcher.plan({ definition: { tasks: { pay: post(server, '/pay') } } }, crypto.randomUUID());
  await launcher.launch(start);
  await t.ended(start.request);
  const id = `${start.request.id}.late`;
  await core.temporal.launch({ ...start, request: { ...start.request, id } });
  await expect(core.temporal.client.workflow.getHandle(id).result()).rejects.toMatchObject({
    cause: { type: 'RETRY_IMPOSSIBLE' },
  });
  expect(server.requests).toHaveLength(1);
});

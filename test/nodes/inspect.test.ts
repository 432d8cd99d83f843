import { expect, test } from 'vitest';
import { startBraid, useBraid } from '../support/braid.js';
import { delay, fail, gate, get, inBothModes, set, subflow, x } from '../support/flows.js';
import { spend, spendNode } from '../support/spend-node.js';

const t = useBraid({ nodes: [spendNode] });
const inspect = (view, more = {}) => ({ uses: 'nika:inspect', with: { view }, ...more });

inBothModes((express) => {
  test('inside a run, each view is as of that moment', async () => {
    const release = gate();
    const server = await t.serve(({ path }) => (path === '/slow' ? release.opened : release.open()));
    const child = await t.write({ express, tasks: { a: set() } });
    const { output } = await t.run({
      express,
      tasks: {
        slow: get(server, '/slow'),
        priced: spend(0.5),
        unknown: spend(null, { provider: 'acme/new' }),
        broken: fail('no', { on_error: 'continue' }),
        call: subflow(child),
        cost: inspect('cost', { after: ['priced', 'unknown', 'broken', 'call'] }),
        records: inspect('RECORDS', { after: ['cost'] }),
        threads: inspect('threads', { after: ['records'] }),
        later: spend(2, {}, { after: ['threads'] }),
        release: get(server, '/release', { after: ['later'] }),
      },
      outputs: {
        cost: x('tasks.cost.output'),
        records: x('tasks.records.output.tasks'),
        threads: x('tasks.threads.output'),
      },
    });
    expect(output.cost).toEqual({
      view: 'cost',
      available: true,
      total_usd: 0.5,
      by_task: { priced: 0.5, unknown: 0 },
      by_provider: { 'acme/small': 0.5, 'acme/new': 0 },
      tokens: { input: 20, output: 10, total: 30 },
      unpriced: ['acme/new'],
    });
    expect(output.records.map(({ status }) => status)).toEqual([
      'running',
      'success',
      'success',
      'failure',
      'success',
      'success',
      'running',
      'pending',
      'pending',
      'pending',
    ]);
    expect(output.records[1]).toMatchObject({
      id: 'priced',
      uses: 'test/spend',
      attempts: 1,
      duration_ms: expect.any(Number),
      started_at: expect.stringMatching(/Z$/),
    });
    expect([output.records[3].error.message, typeof output.records[4].run_id]).toEqual(['no', 'string']);
    expect(output.threads).toMatchObject({ active: 2, queued: 2, completed: 6, items_active: 0, items_queued: 0 });
  });

  test('dag_info gives data and after edges alike, the same inside and outside', async () => {
    const run = await t.run({
      express,
      tasks: {
        a: set({ n: 1 }),
        b: set({ n: x('tasks.a.output.n') }),
        c: set(),
        dag: inspect('dag_info', { after: ['b', 'c'] }),
      },
    });
    expect(run.output.dag).toMatchObject({
      nodes: ['a', 'b', 'c', 'dag'],
      edges: [
        { from: 'a', to: 'b' },
        { from: 'b', to: 'dag' },
        { from: 'c', to: 'dag' },
      ],
      waves: [['a', 'c'], ['b'], ['dag']],
    });
    expect(await t.braid.inspect(run.id, 'dag_info')).toEqual(run.output.dag);
  });

  test('an unknown view has its own code: before the run, at the task, and from outside', async () => {
    const code = 'NIKA-BUILTIN-INSPECT-001';
    await expect(t.start({ express, tasks: { look: inspect('money') } })).rejects.toMatchObject({
      problems: [{ code }],
    });
    const run = await t.run({ express, tasks: { look: inspect(x('inputs.view')) } }, { view: 'money' });
    expect(run.error.code).toBe(code);
    await expect(t.braid.inspect(run.id, 'money')).rejects.toMatchObject({ code });
  });
});

test('with no worker up, a run that has ended is read all the same, and an open one is unavailable', async ({
  onTestFinished,
}) => {
  const own = await startBraid();
  onTestFinished(own.close);
  const waiting = { tasks: { wait: delay('1h') } };
  const [completed, failed, cancelled, open] = await Promise.all([
    own.run({ tasks: { a: set() } }),
    own.run({ tasks: { a: fail() } }),
    own.start(waiting),
    own.start(waiting),
  ]);
  await own.braid.runs.cancel(cancelled.id, { waitSeconds: 100 });
  await own.stopWorker();
  const statuses = await Promise.all(
    [completed, failed, cancelled].map(async (run) => Object.values(await own.tasks(run))[0].status),
  );
  expect(statuses).toEqual(['success', 'failure', 'cancelled']);
  expect(await own.braid.inspect(open.id, 'records')).toEqual({
    view: 'records',
    available: false,
    reason: expect.stringContaining('worker'),
  });
});

test("a finished run's record is read from its history", async () => {
  const run = await t.run({ tasks: { a: fail('from history') } });
  await t.braid.core.temporal.client.workflow
    .getHandle(run.id)
    .result()
    .catch(() => undefined);
  await t.braid.core.store.database.db
    .updateTable('braid_runs')
    .set({ record: '{"tasks":{}}' })
    .where('id', '=', run.id)
    .execute();
  expect((await t.tasks(run)).a.error.message).toBe('from history');
});

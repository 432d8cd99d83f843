import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { afterAll, describe, test } from 'vitest';
import { poll } from '../schedules/fixtures.js';
import { messagesIn } from '../store/rows.js';
import { startBraid } from '../support/braid.js';
import { batch, delay, hang, post, range, x } from '../support/flows.js';
import { startPostgres } from '../support/postgres.js';

const WRITER = fileURLToPath(new URL('killed-writer.js', import.meta.url));
const postgres = await startPostgres({ fsync: 'off' });
afterAll(() => postgres.stop());

const approvalOf = async (t, run) => {
  const open = async () => (await t.braid.approvals.list({ runId: run.id })).items;
  await poll(open).toHaveLength(1);
  return (await open())[0].id;
};
const untilWaiting = (t, run, task) => poll(async () => (await t.tasks(run))[task]?.status).toBe('running');
const statusOf = async (t, run) => (await t.braid.runs.get(run.id)).status;

/** Each kind of request. `killed` makes it in a process that dies, and nobody repeats it. */
const REQUESTS = {
  async 'a start'(t, killed) {
    const server = await t.serve();
    await killed('runs', 'start', { definition: { tasks: { a: post(server, '/') } } });
    await poll(async () => (await t.braid.runs.list()).items).toMatchObject([{ status: 'completed' }]);
    await poll(() => server.requests).toHaveLength(1);
  },
  async 'a retry'(t, killed) {
    const server = await t.serve(() => ({ status: server.requests.length === 1 ? 422 : 200 }));
    await killed('runs', 'retry', (await t.run({ express: true, tasks: { a: post(server, '/') } })).id);
    await poll(async () => (await t.braid.runs.list({ status: 'completed' })).items).toHaveLength(1);
    await poll(() => server.requests).toHaveLength(2);
  },
  async 'a cancellation'(t, killed) {
    const run = await t.start({ tasks: { a: delay('1d') } });
    await killed('runs', 'cancel', run.id);
    await poll(() => statusOf(t, run)).toBe('cancelled');
  },
  async 'an approval'(t, killed) {
    const run = await t.start({ tasks: { ask: { uses: 'utils/approver' } } });
    await killed('approvals', 'answer', await approvalOf(t, run), { approved: true });
    await poll(() => statusOf(t, run)).toBe('completed');
  },
  async 'an event'(t, killed) {
    const run = await t.start({ tasks: { go: { uses: 'utils/wait_for_event' } } });
    await untilWaiting(t, run, 'go');
    await killed('events', 'send', run.id, 'go', 7);
    await poll(async () => (await t.braid.runs.get(run.id)).output).toEqual({ go: { payload: 7 } });
  },
  async 'a change of concurrency'(t, killed) {
    const server = await t.serve(hang);
    const workflow_path = await t.write({ tasks: { a: post(server, '/', {}, { retry: 'never' }) } });
    const run = await t.start({ tasks: { each: batch({ workflow_path, items: range(3), max_concurrency: 1 }) } });
    await poll(() => server.inFlight).toBe(1);
    await killed('batches', 'setConcurrency', run.id, 'each', 3);
    await poll(() => server.inFlight).toBe(3);
  },
  async 'a new schedule'(t, killed) {
    const server = await t.serve();
    await t.braid.workflows.register({ name: 'job', tasks: { a: post(server, '/') } });
    await killed('schedules', 'create', { workflow_id: 'job', run_at: '1s' });
    await poll(async () => (await t.braid.schedules.list()).items).toMatchObject([{ status: 'completed' }]);
    await poll(() => server.requests).toHaveLength(1);
  },
  async 'a trigger, and the cancellation of its schedule'(t, killed) {
    await t.braid.workflows.register({ name: 'job', tasks: { a: delay('1d') } });
    const { id } = await t.braid.schedules.create({ workflow_id: 'job', run_at: '0 0 1 1 *' });
    const runs = async () => (await t.braid.runs.list()).items;
    await killed('schedules', 'trigger', id);
    await poll(runs).toMatchObject([{ status: 'running' }]);
    await killed('schedules', 'cancel', id);
    await poll(runs).toMatchObject([{ status: 'cancelled' }]);
  },
};

// A kill before the delivery shows that nothing is lost, and a kill after it that the second delivery does no harm.
describe.concurrent.each([
  ['before', 'SQLite'],
  ['before', 'Postgres'],
  ['after', 'SQLite'],
])('a writer is killed %s it tells Temporal, on %s', (when, store) => {
  test.for(Object.keys(REQUESTS))('%s takes effect once', async (kind, { expect, onTestFinished }) => {
    const t = await startBraid(store === 'Postgres' ? { database: await postgres.createDatabase() } : {});
    onTestFinished(() => t.close());
    const { database, temporal } = t.settings;
    await REQUESTS[kind](t, async (service, method, ...args) => {
      const order = JSON.stringify({ settings: { database, temporal }, when, service, method, args });
      const [, signal] = await once(spawn(process.execPath, [WRITER, order], { stdio: 'inherit' }), 'exit');
      expect(signal).toBe('SIGKILL');
      // What follows is checked only once another process has made the delivery that the writer left.
      await poll(() => messagesIn(t.braid.core.store)).toEqual([]);
    });
  });
});

test('events and changes of concurrency cost a run one signal each while no worker looks', async ({
  expect,
  onTestFinished,
}) => {
  const t = await startBraid();
  onTestFinished(() => t.close());
  const workflow_path = await t.write({ tasks: { a: delay('1d') } });
  const run = await t.start({
    tasks: {
      go: {
        uses: 'utils/wait_for_event',
        repeat: { until: x('repeat.index == 2'), collect: x('repeat.last.output.payload') },
      },
      ask: { uses: 'utils/approver' },
      each: batch({ workflow_path, items: [1] }, { stop_on: ['ask'] }),
    },
    outputs: { taken: x('tasks.go.collected') },
  });
  const approval = await approvalOf(t, run);
  await poll(async () => (await t.braid.runs.list({ parentId: run.id })).items).toHaveLength(1);
  await t.stopWorker();

  for (const n of range(100)) {
    await t.braid.events.send(run.id, 'go', n);
    await t.braid.batches.setConcurrency(run.id, 'each', n + 1);
  }
  await t.braid.approvals.answer(approval, { approved: true });
  const signals = async () =>
    (await t.braid.core.temporal.client.workflow.getHandle(run.id).fetchHistory()).events.filter(
      (event) => event.workflowExecutionSignaledEventAttributes,
    );
  await poll(async () => (await signals()).length).toBeGreaterThan(2);
  expect((await signals()).length).toBe(3);
  await t.restartWorker();
  expect((await t.ended(run)).output).toEqual({ taken: [0, 1, 2] });
});

test('a run that Temporal will never start fails, and does not stay open', async ({ expect, onTestFinished }) => {
  const t = await startBraid();
  onTestFinished(() => t.close());
  const start = await t.braid.launcher.plan({ definition: { tasks: { a: delay('1d') } } }, 'token');
  const id = 'x'.repeat(1500);
  await t.braid.launcher.launch({ ...start, request: { ...start.request, id, origin: id } });
  expect(await t.ended({ id })).toMatchObject({ status: 'failed', error: { code: 'START_REFUSED' } });
});

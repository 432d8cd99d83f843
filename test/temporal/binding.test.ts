import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { Braid } from '../../src/index.js';
import { startWorker } from '../../workers/worker.js';
import { poll } from '../schedules/fixtures.js';
import { messagesIn } from '../store/rows.js';
import { startBraid } from '../support/braid.js';
import { delay, post, set } from '../support/flows.js';
import { startTestTemporal } from '../support/temporal.js';

const WAITING = { tasks: { a: delay('1d') } };

async function ownBraid(onTestFinished) {
  const t = await startBraid();
  onTestFinished(() => t.close());
  return t;
}

async function newNamespace({ braid }) {
  const namespace = `other-${randomUUID()}`;
  const workflowExecutionRetentionPeriod = { seconds: 86_400 };
  await braid.core.temporal.client.workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod });
  return namespace;
}

const connect = ({ settings }, temporal, more = {}) =>
  Braid.connect({ ...settings, temporal: { ...settings.temporal, ...temporal }, ...more });
const refusalOf = (connecting) =>
  connecting.then(
    (braid) => braid.close(),
    (error) => error,
  );
const targetIn = ({ message }) => /BRAID_MOVE_STORE_TO=(\S+)/.exec(message)[1];

test('a process on another namespace or task queue refuses to start, and names both', async ({ onTestFinished }) => {
  const t = await ownBraid(onTestFinished);
  const run = await t.start(WAITING);
  const namespace = await newNamespace(t);
  expect(await refusalOf(connect(t, { namespace }))).toMatchObject({
    code: 'STORE_MISMATCH',
    message: expect.stringMatching(new RegExp(`"default".*"${namespace}"`)),
  });
  const refusal = await refusalOf(connect(t, { taskQueue: 'another' }));
  expect(refusal).toMatchObject({ code: 'STORE_MISMATCH', message: expect.stringContaining('"another"') });

  // The open run would stay where no worker would serve it.
  const moveStoreTo = targetIn(await refusalOf(connect(t, { namespace })));
  expect((await refusalOf(connect(t, { namespace }, { moveStoreTo }))).message).toContain(run.id);
  const move = () => refusalOf(connect(t, { taskQueue: 'another' }, { moveStoreTo: targetIn(refusal) }));
  expect((await move()).message).toContain(run.id);
  expect((await t.braid.runs.cancel(run.id, { waitSeconds: 100 })).error.code).toBe('CANCELLED');
  expect(await move()).toBeUndefined();
});

test('a store that knows no namespace yet goes only to the one that has its open runs', async ({ onTestFinished }) => {
  const t = await ownBraid(onTestFinished);
  await t.start(WAITING);
  await t.braid.core.store.database.db.deleteFrom('braid_binding').execute();
  for (const temporal of [{ namespace: await newNamespace(t) }, { taskQueue: 'another' }])
    expect(await refusalOf(connect(t, temporal))).toMatchObject({ code: 'STORE_MISMATCH' });
  expect(await refusalOf(connect(t, {}))).toBeUndefined();
});

test('a store moves to a new cluster when told to, with its schedules, and the old processes stand down', async ({
  onTestFinished,
}) => {
  const t = await ownBraid(onTestFinished);
  const cluster = await startTestTemporal();
  onTestFinished(() => cluster.stop());
  const [finished, open] = [await t.run({ tasks: { a: set() } }), await t.start(WAITING)];
  await t.braid.workflows.register({ name: 'job', ...WAITING });
  const schedule = await t.braid.schedules.create({ workflow_id: 'job', run_at: '0 0 1 1 *' });
  const survivor = await startWorker(t.braid);
  await poll(() => messagesIn(t.braid.core.store)).toEqual([]);

  const refusal = await refusalOf(connect(t, { address: cluster.address }));
  expect(await refusalOf(connect(t, { address: cluster.address }, { moveStoreTo: 'yes' }))).toEqual(refusal);
  const moved = await connect(t, { address: cluster.address }, { moveStoreTo: targetIn(refusal) });
  const worker = await startWorker(moved);
  onTestFinished(() => worker.stop().then(() => moved.close()));

  const later = await moved.start({ definition: WAITING });
  expect((await moved.runs.get(open.id, { waitSeconds: 100 })).error.code).toBe('TERMINATED');
  expect(await moved.runs.get(finished.id)).toEqual(finished);
  await poll(() =>
    moved.core.temporal.client.schedule.getHandle(schedule.temporal_schedule_id).describe(),
  ).toBeDefined();
  await expect(t.braid.checkHealth()).rejects.toMatchObject({ code: 'STORE_MISMATCH' });
  await expect(survivor.stopped).rejects.toMatchObject({ code: 'STORE_MISMATCH' });
  expect((await moved.runs.cancel(later.id, { waitSeconds: 100 })).error.code).toBe('CANCELLED');

  // What the lost run did is not shown as nothing, and it is not retried.
  await poll(() => moved.inspect(open.id, 'records')).toMatchObject({
    available: false,
    reason: expect.stringContaining('not known'),
  });
  await poll(() => moved.core.store.runs.record(open.id)).toMatchObject({ lost: true });
  await expect(moved.runs.retry(open.id)).rejects.toMatchObject({ code: 'RETRY_IMPOSSIBLE' });

  // Nor does it go on if the store comes back.
  const statusOfOpen = async () => (await t.braid.core.temporal.describe(open.id)).status.name;
  expect(await statusOfOpen()).toBe('RUNNING');
  await (await connect(t, {}, { moveStoreTo: targetIn(await refusalOf(connect(t, {}))) })).close();
  expect(await statusOfOpen()).toBe('TERMINATED');
});

test('a schedule goes on after a move to another task queue, though the old queue holds its workflows', async ({
  onTestFinished,
}) => {
  const t = await ownBraid(onTestFinished);
  const server = await t.serve();
  await t.braid.workflows.register({ name: 'job', tasks: { a: post(server, '/') } });
  const { id, temporal_schedule_id } = await t.braid.schedules.create({ workflow_id: 'job', run_at: '0 0 1 1 *' });
  await poll(async () => (await t.braid.core.store.schedules.find({ id })).syncedRevision).toBe(1);
  await t.stopWorker();
  await t.braid.core.temporal.client.schedule.getHandle(temporal_schedule_id).trigger();
  await t.braid.schedules.update(id, { run_at: '* * * * * *' });

  const temporal = { taskQueue: randomUUID() };
  const moved = await connect(t, temporal, { moveStoreTo: targetIn(await refusalOf(connect(t, temporal))) });
  const worker = await startWorker(moved);
  onTestFinished(() => worker.stop().then(() => moved.close()));
  await poll(() => server.requests.length).toBeGreaterThan(2);
  await moved.schedules.cancel(id);
});

test('a store that knows no namespace yet goes only to the one that has its schedules', async ({ onTestFinished }) => {
  const t = await ownBraid(onTestFinished);
  await t.braid.workflows.register({ name: 'job', ...WAITING });
  const { id } = await t.braid.schedules.create({ workflow_id: 'job', run_at: '0 0 1 1 *' });
  await poll(async () => (await t.braid.core.store.schedules.find({ id })).syncedRevision).toBe(1);
  await t.braid.core.store.database.db.deleteFrom('braid_binding').execute();
  expect(await refusalOf(connect(t, { namespace: await newNamespace(t) }))).toMatchObject({ code: 'STORE_MISMATCH' });
  expect(await refusalOf(connect(t, {}))).toBeUndefined();
});

// How a batch's lanes move between workflows and workers.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, test } from 'vitest';
import { crewId } from '../../src/engine/ids.js';
import { Stop } from '../../src/engine/stop.js';
import { runLane } from '../../src/batches/lane.js';
import { batchActivities } from '../../src/batches/activities.js';
import { batchOf } from '../store/rows.js';
import { useBraid } from '../support/braid.js';
import { batch, delay, gate, post, range, x } from '../support/flows.js';

const t = useBraid();

/** A batch in which only the items at `positions` are calls. The malformed rest fill a history far sooner. */
async function startSparse(server, total, positions, max_concurrency) {
  const body = { n: x('inputs.value') };
  const workflow_path = await t.write({
    tasks: { call: { uses: 'tools/http', with: { url: server.url, body, timeout_seconds: 300 } } },
    outputs: { response: x('inputs.value') },
  });
  const items = range(total).map((n) => (positions.includes(n) ? { workflow_path, input_data: n } : n));
  const each = batch({ items: x('inputs.items'), max_concurrency }, { on_error: 'continue' });
  return t.start({ tasks: { each } }, { items });
}

async function heldServer() {
  const { open, opened } = gate();
  return { server: await t.serve(() => opened), open };
}

const calledBy = (server) => server.requests.map(({ body }) => body.n).toSorted((a, b) => a - b);
const handleOf = (id) => t.braid.core.temporal.client.workflow.getHandle(id);
const crewOf = async (run, crew) =>
  handleOf(crewId((await t.braid.core.store.batches.ofRun(run.id)).get('each').id, crew));
const completedOf = async (run) =>
  (await t.braid.batches.results(run.id, 'each', { status: 'completed' })).items.map(({ response }) => response);

// Filling several crews' histories takes thousands of steps, one after another.
describe.concurrent('a large batch', { timeout: 400_000 }, () => {
  test('takes turns between two crews however long it is, and loses no result', async ({ expect }) => {
    const calls = range(15).map((n) => n * 300);
    const run = await startSparse(await t.serve(), 4300, calls, 1);
    expect((await t.braid.runs.get(run.id, { waitSeconds: 300 })).status).toBe('completed');
    expect(await completedOf(run)).toEqual(calls);
    expect(await t.braid.batches.get(run.id, 'each')).toMatchObject({ succeeded: 15, failed: 4285, running: 0 });

    const { events } = await handleOf(run.id).fetchHistory();
    expect(events.filter((event) => event.childWorkflowExecutionStartedEventAttributes)).toHaveLength(2);
    for (const crew of range(2)) {
      const { events } = await (await crewOf(run, crew)).fetchHistory();
      expect(events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId).not.toBe('');
      expect(events.length).toBeLessThan(3000);
    }
  });

  test('refills every slot while slow items keep full crews from ending', async ({ expect }) => {
    const { server, open } = await heldServer();
    const calls = [0, 2500, 5000, 5001, 5002];
    const run = await startSparse(server, 5003, calls, 4);
    await expect.poll(() => server.inFlight, { timeout: 300_000 }).toBe(4);
    expect(calledBy(server)).toEqual(calls.slice(0, 4));
    expect(await t.braid.batches.get(run.id, 'each')).toMatchObject({ failed: 4998, running: 4 });
    for (const crew of range(3)) expect((await (await crewOf(run, crew)).describe()).status.name).toBe('RUNNING');
    open();
    expect((await t.ended(run)).status).toBe('completed');
    expect([await completedOf(run), calledBy(server), server.mostInFlight]).toEqual([calls, calls, 4]);
  });

  test('gets more lanes, and another crew, when its concurrency is raised', async ({ expect }) => {
    const { server, open } = await heldServer();
    const run = await startSparse(server, 260, range(40), 2);
    for (const concurrency of [2, 5, 35]) {
      await expect.poll(() => server.inFlight).toBeGreaterThan(0);
      await t.braid.batches.setConcurrency(run.id, 'each', concurrency);
      await expect.poll(() => server.inFlight).toBe(concurrency);
    }
    open();
    expect((await t.ended(run)).status).toBe('completed');
    expect([calledBy(server), server.mostInFlight]).toEqual([range(40), 35]);
  });

  test('is cancelled whole, with a crew that is full, one that is busy and one that is idle', async ({ expect }) => {
    const { server } = await heldServer();
    const run = await startSparse(server, 4400, [0, 4200], 2);
    await expect.poll(() => server.inFlight, { timeout: 300_000 }).toBe(2);
    expect((await t.braid.runs.cancel(run.id, { waitSeconds: 100 })).status).toBe('cancelled');
    for (const crew of range(3)) expect((await (await crewOf(run, crew)).describe()).status.name).toBe('COMPLETED');
    expect((await t.braid.batches.results(run.id, 'each', { status: 'skipped' })).total).toBe(199);
    await expect.poll(() => server.inFlight).toBe(0);
  });

  test.for(['terminate', 'cancel'])('goes on when someone uses %s on a crew', async (action, { expect }) => {
    const { server, open } = await heldServer();
    const run = await startSparse(server, 260, range(6), 3);
    await expect.poll(() => server.inFlight).toBe(3);
    await (await crewOf(run, 0))[action]();
    await expect.poll(() => calledBy(server)).toEqual(range(6));
    open();
    expect((await t.ended(run)).status).toBe('completed');
    const { items } = await t.braid.batches.results(run.id, 'each', { limit: 6 });
    expect(items.map(({ status }) => status)).toEqual([...Array(3).fill('cancelled'), ...Array(3).fill('completed')]);
  });
});

test('express lanes go on in the same activities when their worker is replaced', async ({ expect }) => {
  const server = await t.serve(() => sleep(20));
  const workflow_path = await t.write({ express: true, tasks: { call: post(server, '/', { n: x('inputs.value') }) } });
  const run = await t.start({ tasks: { each: batch({ workflow_path, items: range(300), max_concurrency: 2 }) } });
  await expect.poll(() => server.requests.length, { interval: 5 }).toBeGreaterThan(4);
  await t.restartWorker();
  expect((await t.ended(run)).status).toBe('completed');
  expect(calledBy(server)).toEqual(range(300));
  const { events } = await handleOf(run.id).fetchHistory();
  const attempts = events.flatMap((event) => event.activityTaskStartedEventAttributes?.attempt ?? []);
  expect(attempts.map((attempt) => attempt > 1)).toEqual([true, true]);
});

test('a cancellation reaches the children that are still starting', async ({ expect }) => {
  const workflow_path = await t.write({ tasks: { wait: delay('1d') } });
  const run = await t.start({ tasks: { each: batch({ workflow_path, items: range(400), max_concurrency: 400 }) } });
  await expect
    .poll(async () => (await t.braid.core.store.batches.countsOfRun(run.id)).each?.running, { interval: 5 })
    .toBeGreaterThan(200);
  expect((await t.braid.runs.cancel(run.id, { waitSeconds: 100 })).status).toBe('cancelled');
});

test('a lane that must move first uses the start that it has waited for', async ({ expect }) => {
  const services = batchActivities(t.braid.core);
  await services.openBatch(batchOf('paced.each', { concurrency: 1, ratePerSecond: 2 }), range(100));
  const [lane] = (await services.musterLanes('paced.each', 0, false)).members;
  let doneBeforeWait;
  const done = async () => (await services.batchCounts('paced')).each.failed;
  const wait = async (ms) => ((doneBeforeWait ??= await done()), sleep(ms, true));
  const job = { batch: 'paced.each', lane, step: 'each', shared: {} };
  await runLane({ services, sleep: wait }, job, {}, new Stop(), { mustMove: () => doneBeforeWait !== undefined });
  expect(await done()).toBe(doneBeforeWait + 1);
});

import { setTimeout as sleep } from 'node:timers/promises';
import { test, vi } from 'vitest';
import { startBraid, useBraid } from '../support/braid.js';
import { delay, gate, pathsOf, post, set, subflow, x } from '../support/flows.js';

const t = useBraid();
const HOUR_MS = 3_600_000;

/** How long the run's first timer is, once it has one. */
async function firstTimerMs({ id }) {
  const timer = async () => {
    const { events } = await t.braid.core.temporal.call((client) => client.workflow.getHandle(id).fetchHistory());
    return events.find((event) => event.timerStartedEventAttributes);
  };
  const started = await vi.waitUntil(timer, { timeout: 60_000 });
  const wait = started.timerStartedEventAttributes.startToFireTimeout;
  return Number(wait.seconds) * 1000 + wait.nanos / 1e6;
}

const WAITS = {
  'a delay': () => delay('1h'),
  "a wait's timeout": () => ({ uses: 'utils/wait_for_event', timeout: '1h' }),
  "an approval's timeout": () => ({ uses: 'utils/approver', timeout: '1h' }),
  "a loop's next turn": (server) => post(server, '/', {}, { repeat: { until: x('repeat.index == 1'), every: '1h' } }),
};

test.concurrent.for(Object.keys(WAITS))('%s keeps its due time through retries', async (kind, { expect }) => {
  const server = await t.serve();
  let run = await t.start({ tasks: { wait: WAITS[kind](server) } });
  expect(await firstTimerMs(run)).toBe(HOUR_MS);
  for (const passedMs of [500, 1000]) {
    await t.braid.runs.cancel(run.id, { waitSeconds: 100 });
    await sleep(500);
    run = await t.braid.runs.retry(run.id);
    const waitMs = await firstTimerMs(run);
    expect(waitMs).toBeLessThanOrEqual(HOUR_MS - passedMs);
    expect(waitMs).toBeGreaterThan(HOUR_MS - 120_000);
  }
  expect(server.requests.length).toBeLessThan(2);
});

test.concurrent('a wait that timed out gets its whole time again', async ({ expect }) => {
  const run = await t.run({ tasks: { wait: { uses: 'utils/wait_for_event', timeout: '300ms' } } });
  expect(await firstTimerMs(await t.retry(run))).toBe(300);
});

test.concurrent("a subflow's default limit does not count an outage", async ({ expect }) => {
  const own = await startBraid();
  const called = gate();
  const server = await own.serve(() => called.open());
  const child = await own.write({ tasks: { a: set() } });
  const { run_id } = (await own.tasks(await own.run({ tasks: { child: subflow(child) } }))).child;
  const { timeout } = await own.braid.core.store.runs.request(run_id);

  // The same limit, scaled down from five minutes.
  const tasks = { a: post(server, '/a'), pause: delay('200ms', { after: ['a'] }) };
  const definition = { tasks: { ...tasks, b: post(server, '/b', {}, { after: ['pause'] }) } };
  const { request, program } = await own.braid.launcher.plan({ definition }, 'scaled');
  await own.braid.launcher.launch({ request: { ...request, timeout: { ...timeout, ms: 10_000 } }, program });
  await called.opened;
  await own.stopWorker();
  await sleep(10_500);
  await own.restartWorker();
  expect([(await own.ended(request)).error, pathsOf(server).at(-1)]).toEqual([null, '/b']);

  const endless = await own.braid.launcher.plan({ definition: { tasks: { a: delay('1h') } } }, 'endless');
  await own.braid.launcher.launch({ ...endless, request: { ...endless.request, timeout: { ...timeout, ms: 200 } } });
  expect((await own.ended(endless.request)).status).toBe('timeout');
  await own.close();
});

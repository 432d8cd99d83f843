import { afterAll, test } from 'vitest';
import { TUNING_ARGS } from '../../cli/embedded/tuning.js';
import { useBraid } from '../support/braid.js';
import { batch, delay, gate, range, set, subflow, x } from '../support/flows.js';
import { startTestTemporal } from '../support/temporal.js';
import { eventsOf, pendingOf } from './histories.js';

// A hundredth of the stock limit, so 10 lanes stand for 1,000.
TUNING_ARGS.push('--dynamic-config-value', 'limit.numPendingActivities.error=20');
const temporal = await startTestTemporal();
afterAll(() => temporal.stop());
const t = useBraid({ temporal: { address: temporal.address, taskQueue: 'braid' } });
const BATCHES = ['a', 'b', 'c'];

/** Three express batches that start with one lane each, and are then given ten. */
async function startRaised(expect, server) {
  const call = { uses: 'tools/http', with: { url: `${server.url}/${x('inputs.value')}`, timeout_seconds: 300 } };
  const workflow_path = await t.write({ express: true, tasks: { call } });
  const each = (first) => batch({ workflow_path, items: range(15).map((n) => first + n), max_concurrency: 1 });
  const run = await t.start({ tasks: Object.fromEntries(BATCHES.map((id, n) => [id, each(n * 15)])) });
  await expect.poll(() => server.inFlight).toBe(3);
  for (const id of BATCHES) await t.braid.batches.setConcurrency(run.id, id, 10);
  await expect.poll(() => server.inFlight).toBe(30);
  return run;
}

test.concurrent(
  'express batches may have more lanes between them than one workflow has activities',
  async ({ expect }) => {
    const { open, opened } = gate();
    const server = await t.serve(() => opened);
    const run = await startRaised(expect, server);
    open();
    expect((await t.ended(run)).status).toBe('completed');
    expect(server.requests.map(({ path }) => Number(path.slice(1))).sort((a, b) => a - b)).toEqual(range(45));
  },
);

test.concurrent('a cancellation reaches all those lanes', async ({ expect }) => {
  const { open, opened } = gate();
  const server = await t.serve(() => opened);
  const run = await startRaised(expect, server);
  void t.braid.runs.cancel(run.id);
  await expect.poll(() => server.inFlight).toBe(0);
  open();
  expect([(await t.ended(run)).status, server.requests.length]).toEqual(['cancelled', 30]);
});

test.concurrent('a run keeps a child free for each task, however many it has detached', async ({ expect }) => {
  const sleeper = await t.write({ tasks: { wait: delay('1h') } });
  const detach = subflow(sleeper, { async_execution: true }, { repeat: { until: 'repeat.index == 7' } });
  const others = Object.fromEntries(range(1993).map((n) => [`t${n}`, set()]));
  const hold = delay('1h', { after: ['detach'] });
  const run = await t.start({ tasks: { ...others, detach, hold }, outputs: {} });
  await expect
    .poll(() => eventsOf(t, run.id, 'timerStarted').then((all) => all.at(-1)?.startToFireTimeout.seconds.low))
    .toBe(3600);
  expect((await pendingOf(t, run.id)).children).toHaveLength(2000 - 1995);
});

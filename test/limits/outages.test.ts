import { randomUUID } from 'node:crypto';
import { afterAll, expect, test } from 'vitest';
import { crewId } from '../../src/engine/ids.js';
import { FIRING_WORKFLOW } from '../../src/schedules/protocol.js';
import { useBraid } from '../support/braid.js';
import { batch, gate, post, range, x } from '../support/flows.js';
import { startPostgres } from '../support/postgres.js';
import { eventsOf, handleOf, pendingOf } from './histories.js';

const postgres = await startPostgres();
afterAll(() => postgres.stop());
const t = useBraid({ database: postgres.url });

/** Starts a run as 0.1.0 did, with no engine. */
async function startOld(definition) {
  const { request, program } = await t.braid.launcher.plan({ definition }, randomUUID());
  await t.braid.launcher.launch({ request: { ...request, engine: undefined }, program });
  return request;
}

const batchOf = async (run) => (await t.braid.core.store.batches.ofRun(run.id)).get('each');
const lengthOf = async (id) => (await handleOf(t, id).describe()).historyLength;

/** Resolves once the workflow has failed to reach the store this many more times. */
async function failsAgain(id, times) {
  const attempts = async () => Math.max(0, ...(await pendingOf(t, id)).activities.map(({ attempt }) => attempt));
  const before = await attempts();
  await expect.poll(attempts).toBeGreaterThanOrEqual(before + times);
}

test('no history grows while the store is down, and every run goes on when it is back', async () => {
  const killed = gate();
  const server = await t.serve(() => killed.opened);
  const express = await t.write({ express: true, tasks: { call: post(server, '/item', { n: x('inputs.value') }) } });
  const workflow_path = await t.write({ tasks: { call: post(server, '/item', { n: x('inputs.value') }) } });
  const each = (items, more = {}) => ({ tasks: { each: batch({ workflow_path, items, ...more }) } });
  const runs = await Promise.all([
    t.start({ tasks: { call: post(server, '/run', { n: 0 }) } }),
    startOld(each([1, 2, 3], { max_concurrency: 1 })),
    t.start(each([4, 5, 6], { max_concurrency: 1, workflow_path: express })),
    t.start(each([7, 8, 9], { max_concurrency: 1, rate_per_second: 100 })),
  ]);
  await expect.poll(() => server.inFlight).toBe(4);
  const batches = await Promise.all(runs.slice(1).map(batchOf));
  const crew = crewId(batches[2].id, 0);

  await postgres.kill();
  killed.open();
  // A wake-up makes a batch look in the store.
  const { temporal } = t.braid.core;
  for (const { waiter, id } of batches) await temporal.wake(waiter, id);
  await temporal.wake(crew, batches[2].id);
  const firing = { workflowId: randomUUID(), taskQueue: temporal.taskQueue, args: ['gone'] };
  await temporal.client.workflow.start(FIRING_WORKFLOW, firing);
  await Promise.all(
    [...runs.map(({ id }) => id), firing.workflowId, crew].map(async (id) => {
      await failsAgain(id, 2);
      const length = await lengthOf(id);
      await failsAgain(id, 3);
      expect(await lengthOf(id)).toBe(length);
      expect(await eventsOf(t, id, 'timerStarted')).toEqual([]);
    }),
  );

  await postgres.start();
  await handleOf(t, firing.workflowId).result();
  expect((await Promise.all(runs.map(t.ended))).map(({ status }) => status)).toEqual(range(4).fill('completed'));
  expect(server.requests.map(({ body }) => body.n).sort((a, b) => a - b)).toEqual(range(10));
});

import { expect, test } from 'vitest';
import { CACHE_TUNING } from '../../workers/run-cache.js';
import { useBraid } from '../support/braid.js';
import { get, range, set, x } from '../support/flows.js';
import { eventsOf } from './histories.js';

const SIZE = 300_000;
Object.assign(CACHE_TUNING, { mostBytes: SIZE / 2, idleMs: 100 });
const t = useBraid();

const wait = { uses: 'utils/approver', after: ['large'] };
const approvalsOf = async (run) => (await t.braid.approvals.list({ runId: run.id })).items;

async function park(definition, input?) {
  const run = await t.start(definition, input);
  await expect.poll(() => approvalsOf(run)).toHaveLength(1);
  return run;
}

async function resume(run) {
  await t.braid.approvals.answer((await approvalsOf(run))[0].id, { approved: true });
  return (await t.ended(run)).output;
}

test('large runs that wait leave the cache, however they got their values, and go on unharmed', async () => {
  const server = await t.serve(() => ({ body: 'x'.repeat(SIZE) }));
  const flow = (large) => ({ tasks: { large, wait }, outputs: { size: x('size(tasks.large.output.body)') } });
  const tenTimes = range(10).fill('inputs.text').join(' + ');
  const light = await park(flow(set({ body: 'x' })));
  const runs = [
    await park(flow(get(server, '/'))),
    await park(flow(set({ body: x('inputs.text') })), { text: 'x'.repeat(SIZE) }),
    await park(flow(set({ body: x(tenTimes) })), { text: 'x'.repeat(SIZE / 10) }),
    await park(flow(get(server, '/'))),
  ];
  await expect.poll(() => t.cachedWorkflows()).toBeLessThanOrEqual(3);

  expect((await t.tasks(runs[0])).wait.status).toBe('running');
  expect(await Promise.all([light, ...runs].map(resume))).toEqual(
    [1, SIZE, SIZE, SIZE, SIZE].map((size) => ({ size })),
  );
  expect(server.requests).toHaveLength(2);
  for (const run of runs) expect(await eventsOf(t, run.id, 'workflowTaskFailed')).toEqual([]);
});

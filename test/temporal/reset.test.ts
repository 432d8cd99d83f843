import { randomUUID } from 'node:crypto';
import { test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { batch, delay, gate, inBothModes, pathsOf, post, subflow } from '../support/flows.js';

const t = useBraid();
const handleOf = (id, runId?) => t.braid.core.temporal.client.workflow.getHandle(id, runId);

/** Resets a run as Temporal UI does, to each of its workflow tasks in turn. Returns how each reset ended. */
async function resetEverywhere({ id }) {
  const { client, namespace } = t.braid.core.temporal;
  const { runId } = await handleOf(id).describe();
  const { events } = await handleOf(id).fetchHistory();
  const endings = new Set();
  for (const { eventId } of events.filter((event) => event.workflowTaskCompletedEventAttributes)) {
    const reset = await client.workflowService.resetWorkflowExecution({
      namespace,
      workflowExecution: { workflowId: id, runId },
      workflowTaskFinishEventId: eventId,
      reason: 'A test',
      requestId: randomUUID(),
    });
    const result = handleOf(id, reset.runId).result();
    endings.add(
      await result.then(
        () => 'completed',
        ({ cause }) => cause?.message,
      ),
    );
  }
  return [...endings];
}

inBothModes((express) => {
  test('a run that has ended makes no call when it is reset, and fails with the way forward', async ({ expect }) => {
    const first = gate();
    // The slow call is still pending at the workflow task that the quick one ends in.
    const server = await t.serve(({ path }) =>
      path === '/slow' ? first.opened : path === '/next' ? first.open() : {},
    );
    const child = await t.write({ express, tasks: { a: post(server, '/child') } });
    const tasks = {
      slow: post(server, '/slow'),
      quick: post(server, '/quick'),
      next: post(server, '/next', {}, { after: ['quick'] }),
      call: subflow(child, {}, { after: ['slow'] }),
      each: batch({ workflow_path: child, items: [1] }, { after: ['call'] }),
    };
    const run = await t.run({ express, tasks });
    await handleOf(run.id).result();
    const before = await t.tasks(run);

    expect(await resetEverywhere(run)).toEqual([expect.stringContaining(`braid retry ${run.id}`)]);
    expect(server.requests).toHaveLength(5);
    expect([await t.braid.runs.get(run.id), await t.tasks(run)]).toEqual([run, before]);
  });
});

test.concurrent('an open run that is reset ends as terminated, and its retry repeats nothing', async ({ expect }) => {
  const server = await t.serve();
  const flow = (duration) => ({ tasks: { pay: post(server, '/pay'), wait: delay(duration, { after: ['pay'] }) } });
  const path = await t.write(flow('1d'));
  const run = await t.braid.start({ workflow: path });
  await expect.poll(async () => (await t.tasks(run)).wait?.status).toBe('running');
  expect(await resetEverywhere(run)).toEqual([expect.stringContaining('braid retry')]);
  expect((await t.ended(run)).error.code).toBe('TERMINATED');

  await t.write(flow('1ms'), path);
  expect((await t.braid.runs.retry(run.id, { latest: true, waitSeconds: 100 })).status).toBe('completed');
  expect(pathsOf(server)).toEqual(['/pay']);
});

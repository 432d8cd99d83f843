import { describe, test } from 'vitest';
import { sweep } from '../../src/retention/sweep.js';
import { rowCounts } from '../store/rows.js';
import { startBraid } from '../support/braid.js';
import { batch, callsTo, delay, fail, post, set, subflow, x } from '../support/flows.js';

const LARGE = { text: 'x'.repeat(50_000) };

async function braidFor(onTestFinished, options?) {
  const t = await startBraid(options);
  onTestFinished(() => t.close());
  const { client } = t.braid.core.temporal;
  const isListed = async (workflowId, status) =>
    (await client.workflow.count(`WorkflowId = '${workflowId}' AND ExecutionStatus = '${status}'`)).count > 0;
  const counts = () => rowCounts(t.braid.core.store);
  /** As if all that has ended were past its retention. */
  const sweepAll = () => sweep(t.braid.core, Date.now() + 1).then(counts);
  return { ...t, client, isListed, counts, sweepAll };
}

describe.concurrent('retention', () => {
  test('a worker deletes a finished tree by itself, and leaves no row of it', async ({ expect, onTestFinished }) => {
    const t = await braidFor(onTestFinished, { retentionMs: 3000 });
    const item = await t.write({ express: true, tasks: { a: post(await t.serve(), '/', x('inputs')) } });
    const tasks = {
      each: batch({ workflow_path: item, items: [LARGE, {}] }),
      one: subflow(item, { input_data: LARGE }),
    };
    const run = await t.run({ tasks }, LARGE);
    expect(run.status).toBe('completed');
    const trees = await t.braid.core.store.database.db
      .selectFrom('braid_large_values')
      .select('tree')
      .distinct()
      .execute();
    expect(trees).toEqual([{ tree: run.id }]);
    await expect.poll(t.counts).toEqual({ workflows: 1 });
    await expect(t.braid.runs.get(run.id)).rejects.toMatchObject({ code: 'RUN_NOT_FOUND' });
  });

  test("a detached child keeps its parent's tree until it is terminated", async ({ expect, onTestFinished }) => {
    const t = await braidFor(onTestFinished);
    const child = await t.write({ tasks: { wait: delay('1h') } });
    const run = await t.run({ tasks: { a: subflow(child, { async_execution: true, input_data: LARGE }) } });
    expect(await t.sweepAll()).toMatchObject({ runs: 2 });
    await t.client.workflow.getHandle(run.output.a.run_id).terminate();
    await expect.poll(t.sweepAll).toEqual({ workflows: 1 });
  });

  test('an open retry keeps the run that it continues', async ({ expect, onTestFinished }) => {
    const t = await braidFor(onTestFinished);
    const server = await t.serve(({ path }) => ({ status: path === '/b' && server.requests.length === 2 ? 400 : 200 }));
    const wait = { uses: 'utils/wait_for_event', with: { event: 'go' }, after: ['b'] };
    const run = await t.run({ tasks: { a: post(server, '/a'), b: post(server, '/b', {}, { after: ['a'] }), wait } });
    const retry = await t.braid.runs.retry(run.id);
    await expect.poll(() => t.isListed(run.id, 'Failed')).toBe(true);
    expect(await t.sweepAll()).toMatchObject({ runs: 2 });
    await t.braid.events.send(retry.id, 'go');
    expect([(await t.ended(retry)).status, callsTo(server, '/a').length]).toEqual(['completed', 1]);
    await expect.poll(t.sweepAll).toEqual({});
  });

  test('a retry that crosses the deletion of its run fails, and repeats no call', async ({
    expect,
    onTestFinished,
  }) => {
    const t = await braidFor(onTestFinished);
    const server = await t.serve();
    for (const express of [false, true]) {
      const run = await t.run({ express, tasks: { a: post(server, '/'), b: fail('no', { after: ['a'] }) } });
      const retry = await t.braid.launcher.planRetry(run.id);
      await expect.poll(t.sweepAll).toEqual({});
      await t.braid.launcher.launch(retry);
      expect((await t.ended(retry.request)).error.code).toBe('RETRY_IMPOSSIBLE');
    }
    expect(server.requests).toHaveLength(2);
  });

  test('an execution keeps its runs while it may retry them, and its result outlives them', async ({
    expect,
    onTestFinished,
  }) => {
    const t = await braidFor(onTestFinished);
    let isDown = true;
    const server = await t.serve(() => ({ status: isDown ? 503 : 200 }));
    const tasks = { a: post(server, '/', {}, { retry: { max_attempts: 1 } }), b: set({ n: 1 }, { after: ['a'] }) };
    await t.braid.workflows.register(JSON.stringify({ name: 'flow', tasks }));
    const { schedules } = t.braid;
    const { id } = await schedules.create({ workflow_id: 'flow', run_at: '1s', params: LARGE, max_retries: 10 });
    const failed = async () => (await t.braid.runs.list({ status: 'failed' })).items.at(-1)?.id;
    await expect.poll(async () => t.isListed(await failed(), 'Failed')).toBe(true);
    await expect.poll(async () => t.isListed(`${await failed()}.execution`, 'Running')).toBe(true);
    expect(await t.sweepAll()).toHaveProperty('runs');
    isDown = false;
    await expect.poll(async () => (await schedules.get(id)).status).toBe('completed');
    await expect.poll(t.sweepAll).toEqual({ workflows: 1, schedules: 1, schedule_executions: 1 });
    expect(await schedules.result(id)).toMatchObject({ state: 'completed', result_data: { b: { n: 1 } } });
  });
});

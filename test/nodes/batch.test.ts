import { describe, expect, test } from 'vitest';
import { useBraid } from '../support/braid.js';
import {
  batch,
  callsTo,
  fail,
  gate,
  get,
  hang,
  inBothModes,
  keysOf,
  pathsOf,
  post,
  range,
  set,
  x,
} from '../support/flows.js';
import { spend, spendNode } from '../support/spend-node.js';

const t = useBraid({ nodes: [spendNode] });
const numbered = (count) => range(count).map((n) => ({ n }));

inBothModes((express) => {
  /** A workflow that sends its input's `n`, and answers with it. A cancellation cuts off only a GET. */
  const poster = (server, method = 'POST') =>
    t.write({
      express,
      tasks: { call: { uses: 'tools/http', with: { url: `${server.url}/item`, method, body: { n: x('inputs.n') } } } },
      outputs: { response: x('inputs.n') },
    });
  const failing = (...numbers) => t.serve(({ body }) => ({ status: numbers.includes(body.n) ? 422 : 200 }));
  const each = (inputs) => t.braid.tools.batch(inputs);

  test('a slot is refilled the moment that it frees, and results keep their order', async () => {
    const others = gate();
    let finished = 0;
    const server = await t.serve(async ({ body }) => {
      if (body.n === 0) return others.opened;
      await new Promise((resolve) => setTimeout(resolve, 20));
      if (++finished === 11) others.open();
    });
    const output = await each({ workflow_path: await poster(server), items: numbered(12), max_concurrency: 3 });
    expect(output).toMatchObject({
      status: 'completed',
      total: 12,
      succeeded: 12,
      failed: 0,
      failures: [],
      summary: '12 of 12 items succeeded.',
    });
    expect(output.results.map(({ index, response }) => [index, response])).toEqual(range(12).map((n) => [n, n]));
    expect(output.results[0]).not.toHaveProperty('agent_context');
    expect(output.elapsed_ms).toBeGreaterThanOrEqual(100);
    expect(server.mostInFlight).toBeLessThanOrEqual(3);
  });

  test('four items are in flight by default, and that can be changed while the batch runs', async ({ expect }) => {
    const held = [];
    const server = await t.serve(() => new Promise((resolve) => held.push(resolve)));
    const run = await t.start({
      tasks: { each: batch({ workflow_path: await poster(server, 'GET'), items: numbered(12) }) },
    });
    await expect.poll(() => server.inFlight).toBe(4);
    expect(await t.braid.inspect(run.id, 'threads')).toMatchObject({ active: 1, items_active: 4, items_queued: 8 });
    await t.braid.batches.setConcurrency(run.id, 'each', 7);
    await expect.poll(() => server.inFlight).toBe(7);

    await t.braid.batches.setConcurrency(run.id, 'each', 2);
    for (const answer of held.splice(0)) answer();
    await expect
      .poll(async () => (await t.tasks(run)).each.batch)
      .toEqual({ total: 12, succeeded: 7, failed: 0, running: 2 });
    expect((await t.braid.batches.results(run.id, 'each')).total).toBe(7);
    await t.braid.runs.cancel(run.id, { waitSeconds: 100 });
  });

  test('no items is completed, with zeros', async () => {
    const output = await each({ items: [] });
    expect(output).toMatchObject({ status: 'completed', total: 0, succeeded: 0, failed: 0, results: [] });
  });

  test('a failed item and a malformed one stop no other, and the next task waits for all', async () => {
    const server = await failing(3);
    const workflow_path = await poster(server);
    const items = range(10).map((n) => (n === 6 ? 'oops' : { id: `order-${n}`, workflow_path, input_data: { n } }));
    const run = await t.run({
      tasks: { each: batch({ items }, { on_error: 'continue' }), next: post(server, '/next', {}, { after: ['each'] }) },
      outputs: { each: x('tasks.each.output') },
    });
    expect(run.output.each).toMatchObject({
      status: 'partial_failed',
      succeeded: 8,
      failed: 2,
      failures: [
        { index: 3, id: 'order-3', input: items[3], error: expect.stringContaining('422') },
        { index: 6, id: null, input: 'oops', error: expect.stringContaining('must be an object') },
      ],
    });
    expect(run.output.each.results.map(({ response }) => response)).toEqual([0, 1, 2, null, 4, 5, null, 7, 8, 9]);
    expect(pathsOf(server)).toEqual([...Array(9).fill('/item'), '/next']);
    const page = await t.braid.batches.results(run.id, 'each', { status: 'failed', limit: 1, offset: 1 });
    expect(page).toMatchObject({ total: 2, items: [{ index: 6, input: 'oops' }] });
  });

  test("a failed item fails the run by default, which keeps the item's cause and mentions on_error", async () => {
    const child = await t.write({ express, tasks: { pay: fail('card declined') } });
    const run = await t.run({ tasks: { each: batch({ workflow_path: child, items: [1, 2] }) } });
    expect(run.error).toMatchObject({
      code: 'BATCH_FAILED',
      message: expect.stringMatching(/card declined.*on_error/),
      cause: { task: 'pay' },
    });
    expect((await t.braid.inspector.task(run.id, 'each')).output.status).toBe('failed');
  });

  test('identical items, and items with one id, each run under their own key', async () => {
    const server = await t.serve();
    const output = await each({ workflow_path: await poster(server), items: Array(3).fill({ id: 'same', n: 1 }) });
    expect(new Set(output.results.map(({ run_id }) => run_id)).size).toBe(3);
    expect(new Set(keysOf(server, '/item')).size).toBe(3);
  });

  test("the batch's settings reach each item, and an item's own override them", async () => {
    const workflow_path = await t.write({
      express,
      tasks: { a: set({ n: 1 }) },
      outputs: { response: 'r'.repeat(500) },
    });
    const item = { workflow_path, child_context: { history: [] } };
    const limited = await each({
      items: [item, { ...item, child_context_max_bytes: 9000 }],
      child_context_max_bytes: 300,
    });
    expect(limited.results.map((result) => result.context_truncated)).toEqual([true, false]);
    const bare = await each({
      items: [item, { ...item, return_child_context: true, return_node_outputs: true }],
      return_child_context: false,
      return_node_outputs: false,
    });
    expect(bare.results.map((result) => [result.child_context !== null, 'outputs' in result.result])).toEqual([
      [false, false],
      [true, true],
    ]);
  });

  test('max_parallelism bounds the tasks inside each item', async () => {
    const server = await t.serve(() => new Promise((resolve) => setTimeout(resolve, 50)));
    const workflow_path = await t.write({
      express,
      tasks: { a: get(server, '/'), b: get(server, '/'), c: get(server, '/') },
    });
    await each({ workflow_path, items: [1, 2], max_concurrency: 1, max_parallelism: 1 });
    expect([server.requests.length, server.mostInFlight]).toEqual([6, 1]);
  });

  test("an item's timeout starts when the item does", async () => {
    const server = await t.serve(({ body }) => (body.n === 0 ? hang() : {}));
    const output = await each({
      workflow_path: await poster(server, 'GET'),
      items: numbered(2),
      max_concurrency: 1,
      timeout_seconds: 5,
    });
    expect(output.results.map(({ status }) => status)).toEqual(['timeout', 'completed']);
  });

  test("an item's own timeout_seconds and max_parallelism override the batch's", async () => {
    const server = await t.serve(hang);
    const workflow_path = await t.write({ express, tasks: { a: get(server, '/'), b: get(server, '/') } });
    const items = [{ workflow_path, timeout_seconds: 3, max_parallelism: 1 }];
    const output = await each({ items, timeout_seconds: 0, max_parallelism: 2 });
    expect(output.results[0].status).toBe('timeout');
    expect(server.requests.length).toBeLessThan(2);
  });

  test('call_stack refuses a workflow that is on it', async () => {
    const id = crypto.randomUUID();
    const workflow_path = await t.write({ express, id, tasks: { a: set() } });
    expect((await each({ items: [{ workflow_path }], call_stack: [id] })).failures[0].error).toContain(
      'may not call itself',
    );
  });

  test('a target that no item can run fails them all, and the counts still add up', async () => {
    const output = await each({ workflow_path: 'no-such-workflow', items: [1, 2, 3] });
    expect(output).toMatchObject({
      status: 'failed',
      total: 3,
      succeeded: 0,
      failed: 3,
      summary: expect.stringContaining('no-such-workflow'),
    });
    expect(output.results).toHaveLength(3);
  });

  test('an async item has succeeded once it has started', async () => {
    const workflow_path = await t.write({ express, tasks: { a: fail() } });
    const output = await each({ items: [{ workflow_path, async_execution: true }] });
    expect(output).toMatchObject({ status: 'completed', results: [{ status: 'started' }] });
    expect((await t.ended({ id: output.results[0].run_id })).status).toBe('failed');
  });

  test.each([2, '10%'])('stop_after_failures of %s skips the items that had not started', async (limit) => {
    const server = await failing(1, 3, 5);
    const output = await each({
      workflow_path: await poster(server),
      items: numbered(20),
      max_concurrency: 1,
      stop_after_failures: limit,
    });
    expect(output).toMatchObject({ status: 'partial_failed', succeeded: 2, failed: 18, skipped: 16 });
    expect([output.results[4].status, server.requests.length]).toEqual(['skipped', 4]);
  });

  test('rate_per_second spaces the starts', async () => {
    const output = await each({
      workflow_path: await poster(await t.serve()),
      items: numbered(6),
      max_concurrency: 6,
      rate_per_second: 2,
    });
    expect(output.succeeded).toBe(6);
    expect(output.elapsed_ms).toBeGreaterThanOrEqual(2400);
  });

  test('50 items with 90 KB contexts run at concurrency 50', async () => {
    const workflow_path = await t.write({ express, tasks: { a: set() }, outputs: { response: 'ok' } });
    const items = range(50).map((n) => ({
      workflow_path,
      child_context: { history: [{ role: 'user', content: `${n}`.padEnd(90_000, '.') }] },
    }));
    const output = await each({ items, max_concurrency: 50 });
    expect(output.succeeded).toBe(50);
    expect(output.results[49].child_context.history[0].content).toHaveLength(90_000);
  });

  test('items that run batches do not share its slots, and their cost adds up', async () => {
    const leaf = await t.write({ express, tasks: { pay: spend(0.25, { fails: x('inputs.value == 2') }) } });
    const middle = await t.write({
      express,
      tasks: { inner: batch({ workflow_path: leaf, items: [1, 2, 3], max_concurrency: 1 }, { on_error: 'continue' }) },
    });
    const output = await each({ workflow_path: middle, items: [1, 2], max_concurrency: 1 });
    expect(output.results.map(({ response }) => response.inner.succeeded)).toEqual([2, 2]);
    expect(await t.braid.inspect(output.run_id, 'cost')).toMatchObject({ total_usd: 1.5, by_task: { batch: 1.5 } });
  });

  test('a batch of 10,000 that is cancelled early stops, and its finished results can be read', async ({ expect }) => {
    const server = await t.serve(({ body }) => (body.n < 10 ? {} : hang()));
    const run = await t.start(
      {
        tasks: {
          each: batch({ workflow_path: await poster(server, 'GET'), items: x('inputs.items'), max_concurrency: 5 }),
        },
      },
      { items: numbered(10_000) },
    );
    await expect.poll(() => server.requests).toHaveLength(15);
    expect((await t.braid.runs.cancel(run.id, { waitSeconds: 100 })).status).toBe('cancelled');
    const { items, total } = await t.braid.batches.results(run.id, 'each', { status: 'completed' });
    expect([total, items.map(({ response }) => response)]).toEqual([10, range(10)]);
    expect(await t.braid.batches.get(run.id, 'each')).toMatchObject({ succeeded: 10, failed: 9990, running: 0 });
    expect(server.requests).toHaveLength(15);
    await expect.poll(() => server.inFlight).toBe(0);
  });

  test('past the value limit results is left out, and a task that reads it fails with that cause', async () => {
    const server = await t.serve(() => ({ body: 'x'.repeat(6_000_000) }));
    const workflow_path = await t.write({
      express,
      tasks: { big: get(server, '/') },
      outputs: { response: x('tasks.big.output.body') },
    });
    const run = await t.run({
      tasks: {
        each: batch({ workflow_path, items: [1, 2, 3], return_node_outputs: false }),
        counts: set({ summary: x('tasks.each.output.summary') }),
        reads: set({ n: x('size(tasks.each.output.results)') }),
      },
    });
    expect(run.error).toMatchObject({
      task: 'reads',
      code: 'LIMIT_EXCEEDED',
      message: expect.stringContaining('32 MiB'),
    });
    expect((await t.braid.inspector.task(run.id, 'counts')).output.summary).toContain('left out');
    expect((await t.braid.batches.results(run.id, 'each', { offset: 2 })).items[0].response).toHaveLength(6_000_000);
  });
});

describe.concurrent('standard', () => {
  test('failures holds the first 100 that failed', async ({ expect }) => {
    const output = await t.braid.tools.batch({ items: range(120) });
    expect([output.failed, output.failures.map(({ input }) => input)]).toEqual([120, range(100)]);
  });

  test('an approval inside an item is listed and answered like any other', async ({ expect }) => {
    const server = await t.serve();
    const workflow_path = await t.write({
      tasks: {
        ask: { uses: 'utils/approver', with: { message: `Ship ${x('inputs.value')}?` } },
        ship: post(server, '/ship', { n: x('inputs.value') }, { after: ['ask'] }),
      },
    });
    const run = await t.start({ tasks: { each: batch({ workflow_path, items: [1, 2] }) } });
    await expect.poll(async () => (await t.braid.approvals.list({ runId: run.id })).total).toBe(2);
    for (const { id, message } of (await t.braid.approvals.list({ runId: run.id })).items)
      await t.braid.approvals.answer(id, { approved: message === 'Ship 2?' });
    expect((await t.ended(run)).error).toMatchObject({ code: 'BATCH_PARTIAL_FAILED', cause: { code: 'REJECTED' } });
    expect(callsTo(server, '/ship').map(({ body }) => body.n)).toEqual([2]);
  });
});

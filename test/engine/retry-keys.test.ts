import { test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { batch, hang, inBothModes, keysOf, pathsOf, post, range, set, subflow, x } from '../support/flows.js';

const t = useBraid();

inBothModes((express) => {
  test('an undo that is made again reads the run as it did the first time, and keeps its key', async ({ expect }) => {
    let broken = { '/ship': 422, '/refund': 500 };
    const server = await t.serve(({ path }) => ({ status: broken[path] ?? 200 }));
    const why = { run: x('run.status'), ship: x('tasks.ship.status') };
    const run = await t.run({
      express,
      tasks: {
        charge: post(server, '/charge', {}, { undo: post(server, '/refund', why) }),
        ship: post(server, '/ship', {}, { after: ['charge'] }),
      },
    });
    const blocked = await t.retry(run);
    broken = {};
    expect((await t.retry(blocked)).status).toBe('completed');
    const refunds = server.requests.filter(({ path }) => path === '/refund');
    expect(refunds.map(({ body }) => body)).toEqual(range(3).map(() => ({ run: 'failed', ship: 'failure' })));
    expect(new Set(keysOf(server, '/refund')).size).toBe(1);
  });

  test('a call that timed out keeps its key when the retry gives it longer', async ({ expect }) => {
    const server = await t.serve(() => (server.requests.length === 1 ? hang() : {}));
    const flow = (timeout_seconds) => ({
      express,
      tasks: { pay: { uses: 'tools/http', with: { url: server.url, method: 'POST', timeout_seconds } } },
    });
    const workflow = await t.write(flow(3));
    const run = await t.braid.start({ workflow, waitSeconds: 100 });
    await t.write(flow(60), workflow);
    expect((await t.braid.runs.retry(run.id, { latest: true, waitSeconds: 100 })).status).toBe('completed');
    expect([server.requests.length, new Set(keysOf(server, '/')).size]).toEqual([2, 1]);
  });

  test('a failed child whose input has changed repeats no call that is the same', async ({ expect }) => {
    let broken = { '/ship': 422 };
    const server = await t.serve(({ path }) => ({ status: broken[path] ?? 200, body: { id: server.requests.length } }));
    const child = await t.write({
      express,
      tasks: { charge: post(server, '/charge'), ship: post(server, '/ship', x('inputs'), { after: ['charge'] }) },
    });
    const run = await t.run({
      express,
      tasks: {
        reserve: post(server, '/reserve', {}, { undo: post(server, '/release') }),
        order: subflow(child, { input_data: x('tasks.reserve.output.body') }),
      },
    });
    broken = {};
    expect((await t.retry(run)).status).toBe('completed');
    expect(pathsOf(server)).toEqual(['/reserve', '/charge', '/ship', '/release', '/reserve', '/ship']);
  });

  test("a subflow is undone when the outcome of its child's call is unknown, unless the child undid it", async ({
    expect,
  }) => {
    const server = await t.serve(({ path }) => ({ status: path === '/charge' ? 500 : 200 }));
    for (const own of [{}, { undo: post(server, '/own') }]) {
      const child = await t.write({ express, tasks: { charge: post(server, '/charge', {}, own) } });
      await t.run({ express, tasks: { pay: subflow(child, {}, { undo: post(server, '/refund') }) } });
    }
    expect(pathsOf(server)).toEqual(['/charge', '/refund', '/charge', '/own']);
  });

  test('a run is not retried unattended while a tolerated POST has an unknown outcome', async ({ expect }) => {
    const server = await t.serve(({ path }) => ({ status: Number(path.slice(1)) }));
    const retryable = async (status) => {
      const tasks = {
        tolerated: post(server, `/${status}`, {}, { on_error: 'continue' }),
        busy: post(server, '/503', {}, { retry: { max_attempts: 1 } }),
      };
      return (await t.braid.core.store.runs.record((await t.run({ express, tasks })).id)).retryable;
    };
    expect([await retryable(200), await retryable(500)]).toEqual([true, false]);
  });
});

test('a batch that is terminated and retried at once calls no item under two keys', async ({ expect }) => {
  const server = await t.serve(() => new Promise((resolve) => setTimeout(resolve, 30, {})));
  const first = await t.write({ express: true, tasks: { note: set() } });
  const pay = post(server, `/${x('inputs.value')}`, {}, { after: ['first'] });
  const item = await t.write({ express: true, tasks: { first: subflow(first), pay } });
  const run = await t.start({ tasks: { each: batch({ workflow_path: item, items: range(300) }) } });
  await expect.poll(() => server.requests.length, { interval: 5 }).toBeGreaterThan(4);
  await t.braid.core.temporal.client.workflow.getHandle(run.id).terminate();
  expect((await t.retry(run)).status).toBe('completed');
  expect(range(300).filter((n) => new Set(keysOf(server, `/${n}`)).size !== 1)).toEqual([]);
  // Only the items that were in flight, one for each lane, may be called twice.
  expect(server.requests.length).toBeLessThanOrEqual(304);
});

test('an item that was claimed but never run counts as skipped when its batch closes', async ({ expect }) => {
  const { batches } = t.braid.core.store;
  const names = { id: 'claimed.each', runId: 'claimed', task: 'each', origin: 'claimed', waiter: 'claimed' };
  await batches.open({ ...names, undone: 0, target: '', concurrency: 1, crewSize: 1 }, [1]);
  const [lane] = (await batches.musterLanes(names.id, 0, false)).members;
  expect((await batches.advance({ batch: names.id, lane, wantsMore: true })).counts.running).toBe(1);
  for (const _repeat of range(2)) {
    expect(await batches.close(names.id, { status: 'skipped' })).toMatchObject({
      counts: { total: 1, succeeded: 0, failed: 1, running: 0 },
      results: [{ index: 0, status: 'skipped' }],
    });
  }
});

test('calls that an express run makes just after it is terminated have the keys of its retry', async ({ expect }) => {
  const server = await t.serve(() => new Promise((resolve) => setTimeout(resolve, 30, {})));
  const steps = range(60).map((n) => [`t${n}`, post(server, `/${n}`, {}, n ? { after: [`t${n - 1}`] } : {})]);
  const run = await t.start({ express: true, tasks: Object.fromEntries(steps) });
  await expect.poll(() => server.requests.length, { interval: 5 }).toBeGreaterThan(0);
  await t.braid.core.temporal.client.workflow.getHandle(run.id).terminate();
  expect((await t.retry(run)).status).toBe('completed');
  expect(range(60).filter((n) => new Set(keysOf(server, `/${n}`)).size !== 1)).toEqual([]);
});

test('a loop whose last turn failed collects that turn once in a retry', async ({ expect }) => {
  const server = await t.serve(() => ({ status: server.requests.length === 2 ? 422 : 200 }));
  const repeat = { until: x('repeat.index == 1'), collect: x('repeat.last.status') };
  const run = await t.run({
    tasks: { pay: post(server, '/', {}, { repeat, on_error: 'continue' }) },
    outputs: { turns: x('tasks.pay.collected') },
  });
  expect((await t.retry(run)).output.turns).toEqual(['success', 'success']);
});

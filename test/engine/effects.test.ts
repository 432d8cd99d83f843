import { expect, test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { callsTo, fail, gate, get, hang, inBothModes, keysOf, pathsOf, post, range, set, x } from '../support/flows.js';

const SECRET = 'sk-live/9f8e+7d6c=';
const t = useBraid({ env: { BRAID_SECRET_TOKEN: SECRET } });
const quickly = { retry: { max_attempts: 3, backoff: '10ms' } };

inBothModes((express) => {
  test('a task reads the output of another, and the run gives its outputs', async () => {
    const shop = await t.serve(({ body }) => ({ body: { total: body.qty * 2 } }));
    const run = await t.run(
      {
        express,
        tasks: { price: post(shop, '/price', { qty: x('inputs.qty * 1.5') }) },
        outputs: { total: x('tasks.price.output.body.total') },
      },
      { qty: 3 },
    );
    expect(run).toMatchObject({ status: 'completed', output: { total: 9 }, error: null, parent_id: null });
    expect(await t.braid.inspector.task(run.id, 'price')).toMatchObject({
      input: { body: { qty: 4.5 } },
      output: { status_code: 200 },
    });
  });

  test('with no outputs, the run gives those of its final tasks; a plain input arrives as value', async () => {
    const run = await t.run(
      {
        express,
        tasks: { a: set({ n: x('inputs.value') }), b: set({ n: x('tasks.a.output.n + 1') }), c: set({ k: 1 }) },
      },
      4,
    );
    expect(run.output).toEqual({ b: { n: 5 }, c: { k: 1 } });
  });

  test('a task starts when its own dependencies have settled, not when its wave has', async () => {
    const slow = gate();
    const server = await t.serve(({ path }) =>
      path === '/slow' ? slow.opened : path === '/second' ? slow.open() : {},
    );
    const tasks = {
      slow: get(server, '/slow'),
      first: get(server, '/first'),
      second: get(server, '/second', { after: ['first'] }),
    };
    expect((await t.run({ express, tasks })).status).toBe('completed');
  });

  test('max_parallelism bounds the calls in flight', async () => {
    const full = gate();
    const server = await t.serve(() => (server.inFlight >= 3 && setTimeout(full.open, 100), full.opened));
    const tasks = Object.fromEntries(range(9).map((n) => [`t${n}`, get(server, '/')]));
    expect((await t.run({ express, max_parallelism: 3, tasks })).status).toBe('completed');
    expect(server.mostInFlight).toBe(3);
  });

  test('a transient error is tried again under the same key, after Retry-After', async () => {
    const server = await t.serve(() =>
      server.requests.length < 2 ? { status: 503, headers: { 'retry-after': '2' } } : {},
    );
    const run = await t.run({ express, tasks: { charge: post(server, '/charge') } });
    expect((await t.tasks(run)).charge).toMatchObject({ status: 'success', attempts: 2 });
    expect(new Set(keysOf(server, '/charge')).size).toBe(1);
    expect(server.requests[1].at - server.requests[0].at).toBeGreaterThanOrEqual(1990);
  });

  test('a POST that may have taken effect is repeated only if the task sets retry', async () => {
    const server = await t.serve(() => ({ status: 500 }));
    const tasks = {
      plain: post(server, '/plain'),
      asked: post(server, '/asked', {}, quickly),
      never: get(server, '/never', { retry: 'never' }),
      read: get(server, '/read'),
    };
    const run = await t.run({ express, tasks });
    expect(run.status).toBe('failed');
    expect(Object.keys(tasks).map((id) => callsTo(server, `/${id}`).length)).toEqual([1, 3, 1, 3]);
  });

  test('keys differ between runs and tasks, and idempotency_key overrides them', async () => {
    const server = await t.serve();
    const flow = {
      express,
      tasks: {
        a: post(server, '/own'),
        b: post(server, '/own'),
        c: post(server, '/set', {}, { idempotency_key: `order-${x('inputs.id')}` }),
      },
    };
    await Promise.all([t.run(flow, { id: 7 }), t.run(flow, { id: 7 })]);
    expect(new Set(keysOf(server, '/own')).size).toBe(4);
    expect(keysOf(server, '/set')).toEqual(['order-7', 'order-7']);
  });

  test('on_error decides what a failure does to other tasks and to the run', async () => {
    const server = await t.serve(() => ({ status: 404 }));
    const flow = (on_error) => ({
      express,
      tasks: {
        call: get(server, '/', { on_error }),
        reads: set({ code: x('tasks.call.output.status_code') }),
        catches: set({ why: x('tasks.call.error.code') }, { after: { call: 'failure' } }),
        apart: set(),
      },
    });
    const outcomes = await Promise.all(
      ['fail', 'handle', 'continue'].map(async (mode) => {
        const run = await t.run(flow(mode));
        const { reads, catches, apart } = await t.tasks(run);
        return [run.status, run.error?.task, reads.status, catches.status, apart.status, run.output?.reads];
      }),
    );
    expect(outcomes).toEqual([
      ['failed', 'call', 'cancelled', 'success', 'success', undefined],
      ['completed', undefined, 'skipped', 'success', 'success', null],
      ['completed', undefined, 'success', 'success', 'success', { code: 404 }],
    ]);
  });

  test('a missing field fails the task and is named', async () => {
    const run = await t.run({ express, tasks: { a: set({ n: x('inputs.order.totl') }) } }, { order: { total: 1 } });
    expect(run.error).toMatchObject({ task: 'a', message: expect.stringContaining('totl') });
  });

  test('data is never evaluated', async () => {
    const text = x('secrets.TOKEN');
    const server = await t.serve(({ body }) => ({ body }));
    const run = await t.run(
      {
        express,
        tasks: { a: post(server, '/', { text: x('inputs.text') }) },
        outputs: { text: x('tasks.a.output.body.text') },
      },
      { text },
    );
    expect([server.requests[0].body.text, run.output.text]).toEqual([text, text]);
  });

  test('a secret reaches the server, and is masked in what comes back', async () => {
    const server = await t.serve(({ headers }) => ({ body: { echo: headers.authorization } }));
    const call = {
      uses: 'tools/http',
      with: { url: server.url, headers: { authorization: `Bearer ${x('secrets.TOKEN')}` } },
    };
    const run = await t.run({ express, tasks: { call } });
    expect(server.requests[0].headers.authorization).toBe(`Bearer ${SECRET}`);
    expect(await t.braid.inspector.task(run.id, 'call')).toMatchObject({
      input: { headers: { authorization: 'Bearer ***' } },
      output: { body: { echo: expect.stringMatching(/^Bearer \*\*\*\{[\w-]+\}$/) } },
    });
  });

  test("a task's timeout aborts its call and fails it", async ({ expect }) => {
    const server = await t.serve(hang);
    const run = await t.run({ express, tasks: { call: get(server, '/', { timeout: '1s' }) } });
    expect(run).toMatchObject({ status: 'failed', error: { code: 'TIMEOUT', task: 'call' } });
    await expect.poll(() => server.inFlight).toBe(0);
  });

  test("a run's timeout ends it as timeout, and cleanup sees that", async () => {
    const server = await t.serve(({ path }) => (path === '/slow' ? hang() : {}));
    const run = await t.run({
      express,
      timeout: '1s',
      tasks: {
        call: get(server, '/slow'),
        tell: post(server, '/tell', { status: x('run.status') }, { cleanup: true }),
      },
    });
    expect(run).toMatchObject({ status: 'timeout', error: { code: 'TIMEOUT' } });
    expect(callsTo(server, '/tell').map(({ body }) => body)).toEqual([{ status: 'timeout' }]);
  });

  test('cancelling aborts a read in flight, undoes it and what came before, and cleans up last', async ({ expect }) => {
    const server = await t.serve(({ path }) => (path === '/charge' ? hang() : {}));
    const run = await t.start({
      express,
      tasks: {
        reserve: post(server, '/reserve', {}, { undo: post(server, '/release') }),
        charge: get(server, '/charge', { after: ['reserve'], undo: post(server, '/refund') }),
        ship: post(server, '/ship', {}, { after: ['charge'], undo: post(server, '/recall') }),
        tidy: post(server, '/tidy', {}, { cleanup: true }),
      },
    });
    await expect.poll(() => pathsOf(server)).toContain('/charge');
    expect(await t.braid.inspect(run.id, 'threads')).toMatchObject({
      available: true,
      active: 1,
      queued: 2,
      completed: 1,
    });
    expect(await t.braid.runs.cancel(run.id, { waitSeconds: 100 })).toMatchObject({
      status: 'cancelled',
      error: { code: 'CANCELLED' },
    });
    expect(pathsOf(server)).toEqual(['/reserve', '/charge', '/refund', '/release', '/tidy']);
    expect(callsTo(server, '/charge')[0].aborted).toBe(true);
  });

  test('an undo reads its own output, skips a refused call, and stops no other when it fails', async () => {
    const server = await t.serve(({ path }) => ({
      status: { '/ship': 400, '/refund': 410 }[path] ?? 200,
      body: { id: `id${path}` },
    }));
    const run = await t.run({
      express,
      tasks: {
        reserve: post(
          server,
          '/reserve',
          {},
          { undo: post(server, '/release', { id: x('tasks.reserve.output.body.id') }) },
        ),
        charge: post(server, '/charge', {}, { after: ['reserve'], undo: post(server, '/refund') }),
        ship: post(server, '/ship', {}, { after: ['charge'], undo: post(server, '/recall') }),
      },
    });
    expect(pathsOf(server)).toEqual(['/reserve', '/charge', '/ship', '/refund', '/release']);
    expect(callsTo(server, '/release')[0].body).toEqual({ id: 'id/reserve' });
    expect(run.error).toMatchObject({ task: 'ship', message: expect.stringContaining('The undo of "charge" failed') });
  });

  test('a call that got no answer is undone even if a later attempt was turned away', async () => {
    const server = await t.serve(({ path }) => ({
      status: path === '/refund' ? 200 : server.requests.length === 1 ? 500 : 503,
    }));
    await t.run({
      express,
      tasks: { charge: post(server, '/charge', {}, { ...quickly, undo: post(server, '/refund') }) },
    });
    expect(pathsOf(server)).toEqual(['/charge', '/charge', '/charge', '/refund']);
  });

  test('a run that completes undoes nothing, and a failed cleanup fails it', async () => {
    const server = await t.serve();
    const run = await t.run({
      express,
      tasks: { a: post(server, '/a', {}, { undo: post(server, '/undo') }), tidy: fail('no broom', { cleanup: true }) },
    });
    expect(run).toMatchObject({ status: 'failed', error: { task: 'tidy', message: 'no broom' } });
    expect(pathsOf(server)).toEqual(['/a']);
  });

  test('repeat pages through a list and collects it, with a new key each turn', async () => {
    const server = await t.serve(({ body }) => ({
      body: { rows: [body.page], next: body.page < 3 ? body.page + 1 : null },
    }));
    const repeat = { until: x('repeat.last.output.body.next == null'), collect: x('repeat.last.output.body.rows') };
    const page = x('repeat.last == null ? 1 : repeat.last.output.body.next');
    const run = await t.run({
      express,
      tasks: { list: post(server, '/', { page }, { repeat }) },
      outputs: { rows: x('tasks.list.collected') },
    });
    expect(run.output).toEqual({ rows: [[1], [2], [3]] });
    expect(new Set(keysOf(server, '/')).size).toBe(3);
  });

  test('a failed turn ends a loop unless on_error is set, and max ends any', async () => {
    const server = await t.serve(() => ({ status: 402 }));
    const repeat = { until: x('repeat.last.status == "success"'), max: 3 };
    const run = await t.run({
      express,
      tasks: {
        once: post(server, '/once', {}, { repeat }),
        dun: post(server, '/dun', {}, { repeat, on_error: 'continue' }),
      },
    });
    expect([callsTo(server, '/once').length, callsTo(server, '/dun').length]).toEqual([1, 3]);
    expect((await t.tasks(run)).dun.error.code).toBe('REPEAT_EXHAUSTED');
  });

  test('stop_on aborts the loser of a race, and join: any goes on with the winner', async () => {
    const begun = gate();
    const server = await t.serve(({ path }) =>
      path === '/slow' ? (begun.open(), hang()) : begun.opened.then(() => ({ body: 'fast' })),
    );
    const run = await t.run({
      express,
      tasks: {
        slow: get(server, '/slow', { stop_on: ['fast'] }),
        fast: get(server, '/fast', { stop_on: ['slow'] }),
        next: set({ slow: x('tasks.slow.output.body.deep'), fast: x('tasks.fast.output.body') }, { join: 'any' }),
      },
    });
    expect(run.output).toEqual({ next: { slow: null, fast: 'fast' } });
    expect((await t.tasks(run)).slow.status).toBe('skipped');
  });

  test('a script gives its result', async () => {
    const run = await t.run({
      express,
      tasks: { sum: { uses: 'tools/code_js', with: { script: 'input.reduce((a, b) => a + b)', input: [1, 2, 3] } } },
    });
    expect(run.output.sum.result).toBe(6);
  });
});

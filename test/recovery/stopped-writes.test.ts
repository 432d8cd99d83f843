import { setTimeout as sleep } from 'node:timers/promises';
import { test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { callsTo, gate, get, hang, inBothModes, pathsOf, post, set, x } from '../support/flows.js';
import { withIdempotency } from '../support/payments.js';

const t = useBraid();

/** Longer than a stop takes to reach a call, which is a heartbeat. */
const STOP_ARRIVES_MS = 2500;

/** `/paid` is the echo of `/charge`, which is answered only well after it. */
async function startShop(statuses = {}) {
  const [charging, events] = [gate(), []];
  const server = await t.serve(async ({ path }) => {
    if (path === '/charge') charging.open();
    await charging.opened;
    if (path === '/charge') await sleep(STOP_ARRIVES_MS);
    events.push(path);
    return { status: statuses[path]?.shift() ?? 200, body: { id: path } };
  });
  return Object.assign(server, { charging: charging.opened, events });
}

const race = (express, shop) => ({
  express,
  tasks: {
    paid: get(shop, '/paid'),
    charge: post(shop, '/charge', {}, { stop_on: ['paid'], undo: post(shop, '/refund') }),
    receipt: post(shop, '/receipt', {}, { after: ['charge'] }),
    seen: set({ output: x('tasks.charge.output'), error: x('tasks.charge.error') }, { after: { charge: 'skipped' } }),
    ship: post(shop, '/ship', {}, { after: ['seen'] }),
  },
});

inBothModes((express) => {
  test('a write that stop_on overtakes finishes and shows its result, but stays skipped', async ({ expect }) => {
    const shop = await startShop();
    const run = await t.run(race(express, shop));
    expect([run.status, shop.events]).toEqual(['completed', ['/paid', '/charge', '/ship']]);
    const task = (id) => t.braid.inspector.task(run.id, id);
    expect(await task('charge')).toMatchObject({ status: 'skipped', output: { body: { id: '/charge' } } });
    expect((await task('seen')).output).toEqual({ output: null, error: null });
  });

  test('its refusal is shown too, and does not fail the run', async ({ expect }) => {
    const run = await t.run(race(express, await startShop({ '/charge': [402] })));
    expect([run.status, (await t.tasks(run)).charge.error?.code]).toEqual(['completed', 'HTTP_STATUS']);
  });

  test('it is not refunded if the run then fails, since a retry would ship for nothing', async ({ expect }) => {
    const shop = await startShop({ '/ship': [422] });
    await t.retry(await t.run(race(express, shop)));
    expect(shop.events).toEqual(['/paid', '/charge', '/ship', '/ship']);
  });

  test.for(['cancel', 'timeout'])("after a run's %s, the undo waits for the write", async (how, { expect }) => {
    const shop = await startShop();
    const charge = post(shop, '/charge', {}, { undo: post(shop, '/refund', x('tasks.charge.output.body')) });
    const run = await t.start({ express, timeout: how === 'timeout' ? '2s' : null, tasks: { charge } });
    await Promise.race([shop.charging, t.ended(run)]);
    if (how === 'cancel') await t.braid.runs.cancel(run.id);
    const { status } = await t.ended(run);
    // On a busy machine the stop can come before the call, or only after the run.
    const charges = callsTo(shop, '/charge').length;
    const refunds = status === 'completed' ? 0 : charges;
    expect(shop.events).toEqual(['/charge', '/refund'].slice(0, charges + refunds));
    expect(callsTo(shop, '/refund').map(({ body }) => body)).toEqual(Array(refunds).fill({ id: '/charge' }));
  });

  test('an unanswered write that may be repeated is settled before a cancellation undoes it', async ({ expect }) => {
    const [done, events] = [gate(), []];
    const act = async ({ path }) => {
      if (path === '/charge') await done.opened;
      events.push(path);
      return {};
    };
    const server = await t.serve(withIdempotency(act));
    const charge = {
      uses: 'tools/http',
      with: { url: `${server.url}/charge`, method: 'POST', timeout_seconds: 1 },
      retry: { backoff: '1h', max_backoff: '1h' },
      undo: post(server, '/refund'),
    };
    const run = await t.start({ express, tasks: { charge } });
    await expect.poll(() => server.requests).toHaveLength(1);
    await t.braid.runs.cancel(run.id);
    await expect.poll(() => server.requests.length).toBeGreaterThan(1);
    done.open();
    expect([(await t.ended(run)).status, events]).toEqual(['cancelled', ['/charge', '/refund']]);
  });

  test('a 500 that comes after stop_on is shown, with the doubt and the key', async ({ expect }) => {
    const shop = await startShop({ '/charge': [500] });
    const run = await t.run(race(express, shop));
    const idempotency_key = callsTo(shop, '/charge')[0].headers['idempotency-key'];
    const shown = { in_doubt: true, error: { code: 'HTTP_STATUS' } };
    expect(await t.braid.inspector.task(run.id, 'charge')).toMatchObject({ ...shown, idempotency_key });
    expect((await t.tasks(run)).charge).toMatchObject(shown);
  });

  test('a read is still cut off by a cancellation', async ({ expect }) => {
    const server = await t.serve(hang);
    const read = { uses: 'tools/http', with: { url: server.url, timeout_seconds: 3600 } };
    const run = await t.start({ express, tasks: { read } });
    await expect.poll(() => pathsOf(server)).toEqual(['/']);
    expect((await t.braid.runs.cancel(run.id, { waitSeconds: 100 })).status).toBe('cancelled');
  });

  test('the error says so when an undo may have come before a call that got no answer', async ({ expect }) => {
    const server = await t.serve(({ path }) => (path === '/charge' ? hang() : {}));
    const charge = post(server, '/charge', {}, { timeout: '2s', undo: post(server, '/refund') });
    const { error } = await t.run({ express, tasks: { charge } });
    // On a busy machine the time can be up before the call is made.
    expect(error.message.includes('may still have been at work')).toBe(pathsOf(server).includes('/refund'));
  });

  test("a write is still cut off by the task's own timeout", async ({ expect }) => {
    const server = await t.serve(hang);
    const write = { uses: 'tools/http', with: { url: server.url, method: 'POST', timeout_seconds: 3600 } };
    expect((await t.run({ express, tasks: { write: { ...write, timeout: '1s' } } })).error.code).toBe('TIMEOUT');
  });
});

test('in a run that 0.1.0 started, stop_on still cuts the write off, so only one branch goes on', async ({
  expect,
}) => {
  const shop = await startShop();
  const { request, program } = await t.braid.launcher.plan({ definition: race(true, shop) }, 'old');
  await t.braid.launcher.launch({ request: { ...request, engine: undefined }, program });
  await t.ended(request);
  expect(pathsOf(shop).toSorted()).toEqual(['/charge', '/paid', '/ship']);
});

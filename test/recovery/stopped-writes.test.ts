import { setTimeout as sleep } from 'node:timers/promises';
import { test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { callsTo, gate, get, hang, inBothModes, pathsOf, post, set, x } from '../support/flows.js';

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

  test('a read is still cut off by a cancellation', async ({ expect }) => {
    const server = await t.serve(hang);
    const read = { uses: 'tools/http', with: { url: server.url, timeout_seconds: 3600 } };
    const run = await t.start({ express, tasks: { read } });
    await expect.poll(() => pathsOf(server)).toEqual(['/']);
    expect((await t.braid.runs.cancel(run.id, { waitSeconds: 100 })).status).toBe('cancelled');
  });

  test("a write is still cut off by the task's own timeout", async ({ expect }) => {
    const server = await t.serve(hang);
    const write = { uses: 'tools/http', with: { url: server.url, method: 'POST', timeout_seconds: 3600 } };
    expect((await t.run({ express, tasks: { write: { ...write, timeout: '1s' } } })).error.code).toBe('TIMEOUT');
  });
});

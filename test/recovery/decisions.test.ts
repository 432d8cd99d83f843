import { expect, test } from 'vitest';
import { Stop } from '../../src/engine/stop.js';
import { httpNode } from '../../src/nodes/http/node.js';
import { Secrets } from '../../src/secrets/secrets.js';
import { EffectRunner } from '../../workers/effects.js';
import { useBraid } from '../support/braid.js';
import { batch, get, inBothModes, keysOf, pathsOf, post, subflow } from '../support/flows.js';

const t = useBraid();
const DAY_MS = 86_400_000;

const retry = (run, decisions) => t.braid.runs.retry(run.id, { ...decisions, waitSeconds: 100 });

/** `statuses` gives, by path, those of its first requests. */
const startShop = (statuses) => t.serve(({ path }) => ({ status: statuses[path]?.shift() ?? 200 }));

const order = (express, shop, charge = post(shop, '/charge')) => ({
  express,
  tasks: { charge, ship: post(shop, '/ship', {}, { after: ['charge'] }) },
});

/** Moves every time in the records of a run's tree back by a day and an hour. */
async function age({ id }) {
  const { db } = t.braid.core.store.database;
  const earlier = (time) => String(Number(time) - DAY_MS - 3_600_000);
  for (const row of await db.selectFrom('braid_runs').select(['id', 'record']).where('tree', '=', id).execute()) {
    const record = row.record.replace(/(?<=At":)\d{13}/g, earlier);
    await db.updateTable('braid_runs').set({ record }).where('id', '=', row.id).execute();
  }
}

inBothModes((express) => {
  test('past 24 hours, a call of unknown outcome waits for --rerun, which takes a new key', async ({ expect }) => {
    const shop = await startShop({ '/charge': [500] });
    const run = await t.run(order(express, shop, post(shop, '/charge', {}, { idempotency_key: 'order-7' })));
    await age(run);
    await expect(t.retry(run)).rejects.toMatchObject({
      code: 'OUTCOME_UNKNOWN',
      message: expect.stringMatching(/"charge".*--rerun charge.*--skip charge/s),
    });
    expect((await retry(run, { rerun: ['charge'] })).status).toBe('completed');
    expect(keysOf(shop, '/charge')).toEqual(['order-7', 'order-7-retry-1']);
  });

  test('the 24 hours count from the first call under the key', async ({ expect }) => {
    const shop = await startShop({ '/charge': [500, 500] });
    const first = await t.run(order(express, shop));
    const second = await t.retry(first);
    const sentAt = async ({ id }) => (await t.braid.core.store.runs.record(id)).tasks.charge.trace.sentAt;
    expect(await sentAt(second)).toBe((await sentAt(first)) ?? 'a time');
  });

  test('--skip goes on without the task, in later retries too', async ({ expect }) => {
    const shop = await startShop({ '/charge': [500], '/ship': [422] });
    const run = await t.run(order(express, shop));
    await age(run);
    const last = await t.retry(await retry(run, { skip: ['charge'] }));
    expect([last.status, pathsOf(shop)]).toEqual(['completed', ['/charge', '/ship', '/ship']]);
    expect((await t.tasks(last)).charge.status).toBe('skipped');
  });

  test('--skip keeps the result of a task that succeeded, though its input is now different', async ({ expect }) => {
    const shop = await startShop({ '/ship': [422, 422] });
    const path = await t.write(order(express, shop));
    const run = await t.braid.start({ workflow: path, waitSeconds: 100 });
    await t.write(order(express, shop, post(shop, '/charge', { note: 'new' })), path);
    await t.retry(await retry(run, { skip: ['charge'], latest: true }));
    expect(pathsOf(shop)).toEqual(['/charge', '/ship', '/ship', '/ship']);
  });

  test('--rerun repeats one task of a completed run, and only once', async ({ expect }) => {
    const shop = await startShop({ '/charge': [200, 402] });
    const again = await t.retry(await retry(await t.run(order(express, shop)), { rerun: ['charge'] }));
    expect([again.status, pathsOf(shop)]).toEqual(['completed', ['/charge', '/ship', '/charge', '/charge']]);
  });

  test('an old undo of unknown outcome is not sent again either', async ({ expect }) => {
    const shop = await startShop({ '/ship': [422], '/refund': [500] });
    const run = await t.run(order(express, shop, post(shop, '/charge', {}, { undo: post(shop, '/refund') })));
    await age(run);
    await expect(t.retry(run)).rejects.toThrow(/undo of "charge"/);
    await retry(run, { rerun: ['charge'] });
    expect(pathsOf(shop)).toEqual(['/charge', '/ship', '/refund', '/charge', '/ship']);
  });

  test('an old read of unknown outcome is simply made again', async ({ expect }) => {
    const shop = await startShop({ '/charge': [500] });
    const run = await t.run(order(express, shop, get(shop, '/charge', { retry: 'never' })));
    await age(run);
    expect((await t.retry(run)).status).toBe('completed');
  });

  test('an old call in a subflow is decided by a retry of that child', async ({ expect }) => {
    const shop = await startShop({ '/charge': [500] });
    const child = await t.write({ express, tasks: { charge: post(shop, '/charge') } });
    const run = await t.run(order(express, shop, subflow(child)));
    const { run_id: id } = (await t.tasks(run)).charge;
    await age(run);
    await expect(t.retry(run)).rejects.toThrow(`braid retry ${id} --skip charge`);
    await retry({ id }, { skip: ['charge'] });
    expect([(await t.retry(run)).status, pathsOf(shop)]).toEqual(['completed', ['/charge', '/ship']]);
  });

  test('an old call in a batch item fails that item, and is not sent', async ({ expect }) => {
    const shop = await startShop({ '/charge': [500] });
    const child = await t.write({ express, tasks: { charge: post(shop, '/charge') } });
    const run = await t.run(order(express, shop, batch({ workflow_path: child, items: [1] })));
    await age(run);
    expect((await t.retry(run)).error.message).toMatch(/24 hours.*braid retry \S+ --rerun charge/s);
    expect(pathsOf(shop)).toEqual(['/charge']);
  });
});

test('a decision must name a task, once', async () => {
  const run = await t.run(order(false, await startShop({ '/charge': [402] })));
  await expect(retry(run, { rerun: ['chrage'] })).rejects.toThrow('Did you mean "charge"?');
  await expect(retry(run, { rerun: ['charge'], skip: ['charge'] })).rejects.toThrow(/both/);
});

test('a call that a lost worker began over 24 hours ago is not sent again', async () => {
  const shop = await startShop({});
  const log = { warn: () => undefined };
  const runner = new EffectRunner({ nodes: [httpNode(['127.0.0.1'])], secrets: new Secrets({}), log });
  const call = { uses: 'tools/http', input: post(shop, '/').with, key: 'k', attempt: 1, step: 'a', run: { id: 'r' } };
  const outcome = await runner.run(
    { ...call, sentAt: Date.now() - DAY_MS - 1 },
    { stopped: new Stop(), dropped: new Stop() },
    true,
  );
  expect([outcome.error?.code, outcome.uncertain, shop.requests]).toEqual(['OUTCOME_UNKNOWN', true, []]);
});

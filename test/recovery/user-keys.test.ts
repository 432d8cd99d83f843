import { test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { batch, inBothModes, keysOf, post, subflow, x } from '../support/flows.js';
import { withIdempotency } from '../support/payments.js';

const t = useBraid();

/** `refusals` gives, by path, the statuses of its first requests that are not replays. */
async function startShop(refusals) {
  const books = { balance: 0 };
  const server = await t.serve(
    withIdempotency(({ path }) => {
      const status = refusals[path]?.shift() ?? 200;
      if (status === 200) books.balance += { '/charge': 1, '/refund': -1 }[path] ?? 0;
      return { status };
    }),
  );
  return Object.assign(server, { books });
}

const KEYED = {
  idempotency_key: (shop, path, key) => post(shop, path, {}, { idempotency_key: key }),
  'a header': (shop, path, key) => ({
    uses: 'tools/http',
    with: { url: shop.url + path, method: 'POST', headers: { 'IDEMPOTENCY-key': key } },
  }),
};

async function untilCompleted(definition) {
  let run = await t.run(definition);
  for (let retries = 0; run.status !== 'completed' && retries < 4; retries++) run = await t.retry(run);
  return run;
}

inBothModes((express) => {
  test.for(Object.keys(KEYED))(
    'a charge that was refunded is made anew, with its key in %s',
    async (how, { expect }) => {
      const shop = await startShop({ '/ship': [422, 422] });
      const charge = { ...KEYED[how](shop, '/charge', 'order-7'), undo: KEYED[how](shop, '/refund', 'refund-7') };
      const run = await untilCompleted({
        express,
        tasks: { charge, ship: post(shop, '/ship', {}, { after: ['charge'] }) },
      });
      expect([run.status, shop.books.balance]).toEqual(['completed', 1]);
      expect(keysOf(shop, '/charge')).toEqual(['order-7', 'order-7-retry-1', 'order-7-retry-2']);
      expect(keysOf(shop, '/refund')).toEqual(['refund-7', 'refund-7-retry-1']);
      const { idempotency_key, input } = await t.braid.inspector.task(run.id, 'charge');
      expect([idempotency_key, input.headers?.['IDEMPOTENCY-key']]).toEqual([
        'order-7-retry-2',
        how === 'a header' ? 'order-7-retry-2' : undefined,
      ]);
    },
  );

  test.for(['subflow', 'batch'])('so is one inside a %s that was undone as a whole', async (kind, { expect }) => {
    const shop = await startShop({ '/ship': [422] });
    const child = await t.write({ express, tasks: { charge: KEYED.idempotency_key(shop, '/charge', 'order-7') } });
    const more = { undo: post(shop, '/refund') };
    const pay = kind === 'subflow' ? subflow(child, {}, more) : batch({ workflow_path: child, items: [1] }, more);
    const run = await untilCompleted({ express, tasks: { pay, ship: post(shop, '/ship', {}, { after: ['pay'] }) } });
    expect([run.status, shop.books.balance]).toEqual(['completed', 1]);
  });

  test('a key changes after a decline, but not after a refusal that says nothing of it', async ({ expect }) => {
    const statuses = [401, 402, 200];
    const shop = await t.serve(() => ({ status: statuses.shift() }));
    await untilCompleted({ express, tasks: { charge: KEYED.idempotency_key(shop, '/charge', 'order-7') } });
    expect(keysOf(shop, '/charge')).toEqual(['order-7', 'order-7', 'order-7-retry-0.1']);
  });

  test('a refund that was declined has another key the next time', async ({ expect }) => {
    const shop = await startShop({ '/ship': [422, 422], '/refund': [402] });
    const charge = post(shop, '/charge', {}, { undo: KEYED.idempotency_key(shop, '/refund', 'refund-7') });
    await t.retry(await t.run({ express, tasks: { charge, ship: post(shop, '/ship', {}, { after: ['charge'] }) } }));
    expect([keysOf(shop, '/refund'), shop.books.balance]).toEqual([['refund-7', 'refund-7-retry-0.1'], 0]);
  });

  test('a decline in a loop changes the key of that turn alone', async ({ expect }) => {
    const shop = await startShop({ '/charge': [200, 402] });
    const charge = KEYED.idempotency_key(shop, '/charge', `part-${x('repeat.index')}`);
    await untilCompleted({ express, tasks: { charge: { ...charge, repeat: { until: x('repeat.index == 2') } } } });
    expect(keysOf(shop, '/charge')).toEqual(['part-0', 'part-1', 'part-1-retry-0.1', 'part-2']);
  });

  test('a key stays as it is when the server refuses it for a changed request', async ({ expect }) => {
    // This server does not say why it refuses.
    const shop = await t.serve(({ path, body }) => ({ status: path === '/ship' || body.amount !== 1 ? 422 : 200 }));
    const flow = (amount) => ({
      express,
      tasks: {
        charge: post(shop, '/charge', { amount }, { idempotency_key: 'order-7' }),
        ship: post(shop, '/ship', {}, { after: ['charge'] }),
      },
    });
    const path = await t.write(flow(1));
    const first = await t.braid.start({ workflow: path, waitSeconds: 100 });
    await t.write(flow(2), path);
    await t.retry(await t.braid.runs.retry(first.id, { latest: true, waitSeconds: 100 }));
    expect(keysOf(shop, '/charge')).toEqual(['order-7', 'order-7', 'order-7']);
  });

  test("a key that another run's call has used is not changed by that refusal", async ({ expect }) => {
    const shop = await startShop({});
    const flow = (amount) => ({
      express,
      tasks: { charge: post(shop, '/charge', { amount }, { idempotency_key: 'order-7' }) },
    });
    await t.run(flow(1));
    expect([(await t.retry(await t.run(flow(2)))).status, shop.books.balance]).toEqual(['failed', 1]);
  });

  test('a loop whose key is the same in every turn is refused with its file', async ({ expect }) => {
    const shop = await startShop({});
    for (const keyed of Object.values(KEYED)) {
      const charge = { ...keyed(shop, '/charge', x('inputs.order')), repeat: { until: x('repeat.index == 2') } };
      await expect(t.run({ express, tasks: { charge } }, { order: 'order-7' })).rejects.toThrow(
        /every turn.*repeat\.index/,
      );
    }
  });
});

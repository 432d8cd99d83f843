// Retries in which an input has changed, or a person decides, against a server that keeps books.
import { test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { batch, inBothModes, post, x } from '../support/flows.js';
import { withIdempotency } from '../support/payments.js';

const t = useBraid();
const SESSION = x('tasks.login.output.body.n');

/** `statuses` gives, by path, those of its first requests that are no replays. A 500 has acted. */
async function startShop(statuses, bodies = {}) {
  const books = [];
  const act = ({ path, body }) => {
    const status = statuses[path]?.shift() ?? 200;
    if ([200, 500].includes(status) && !/log|list/.test(path)) books.push(path.slice(1) + (body.for ?? ''));
    return { status, body: bodies[path]?.shift() ?? { n: server.requests.length } };
  };
  const server = await t.serve(withIdempotency(act));
  return Object.assign(server, { books });
}

const retry = (run, decisions) => t.braid.runs.retry(run.id, { ...decisions, waitSeconds: 100 });
const login = (shop) => post(shop, '/login', {}, { undo: post(shop, '/logout') });
const ship = (shop) => post(shop, '/ship', {}, { after: ['charge'] });
const instalments = (shop, body = {}) =>
  post(shop, '/charge', { for: x('repeat.index'), ...body }, { repeat: { until: x('repeat.index == 2') } });

inBothModes((express) => {
  test.for([402, 500])(
    'a loop that got %s goes on from that turn, though its input has changed',
    async (status, { expect }) => {
      const shop = await startShop({ '/charge': [200, status] });
      const tasks = { login: login(shop), charge: instalments(shop, { card: SESSION }) };
      const second = await t.retry(await t.run({ express, tasks }));
      if (status === 500) await retry(second, { skip: ['charge'] });
      expect(shop.books).toEqual(['charge0', 'charge1', 'charge2']);
    },
  );

  test('--rerun of a loop with a turn in doubt repeats that turn alone', async ({ expect }) => {
    const shop = await startShop({ '/charge': [200, 500] });
    await retry(await t.run({ express, tasks: { charge: instalments(shop) } }), { rerun: ['charge'] });
    expect(shop.books).toEqual(['charge0', 'charge1', 'charge1', 'charge2']);
  });

  test('a charge in doubt that was skipped is refunded if the retry fails, and then made anew', async ({ expect }) => {
    const shop = await startShop({ '/charge': [500], '/refund': [422], '/ship': [422] });
    const tasks = { charge: post(shop, '/charge', {}, { undo: post(shop, '/refund') }), ship: ship(shop) };
    await t.retry(await retry(await t.run({ express, tasks }), { skip: ['charge'] }));
    expect(shop.books).toEqual(['charge', 'refund', 'charge', 'ship']);
  });

  test.for(['body', 'url'])('a new token in the %s does not repeat a finished charge', async (place, { expect }) => {
    const shop = await startShop({ '/ship': [422] });
    const charge =
      place === 'body'
        ? post(shop, '/charge', { access_token: SESSION })
        : post(shop, `/charge?a=1&api_key=${SESSION}`);
    await t.retry(await t.run({ express, tasks: { login: login(shop), charge, ship: ship(shop) } }));
    expect(shop.books).toEqual([expect.stringMatching(/^charge/), 'ship']);
  });

  test('a charge in doubt that has since been refunded is not offered for --skip', async ({ expect }) => {
    const shop = await startShop({ '/charge': [500], '/refund': [422, 422] });
    const second = await t.retry(
      await t.run({ express, tasks: { charge: post(shop, '/charge', {}, { undo: post(shop, '/refund') }) } }),
    );
    expect(second.error.message).toContain('--skip charge');
    expect((await t.retry(second)).error.message).not.toContain('--skip');
  });

  test('a cleanup task of unknown outcome keeps its key', async ({ expect }) => {
    const shop = await startShop({ '/payout': [500] });
    await t.retry(
      await t.run({ express, tasks: { a: post(shop, '/a'), payout: post(shop, '/payout', {}, { cleanup: true }) } }),
    );
    expect(shop.books).toEqual(['a', 'payout']);
  });

  test("a charge stays on record when the server refuses its changed request under the user's key", async ({
    expect,
  }) => {
    const shop = await startShop({ '/ship': [422] });
    const charge = post(shop, '/charge', { card: SESSION }, { idempotency_key: 'order-7' });
    const second = await t.retry(await t.run({ express, tasks: { login: login(shop), charge, ship: ship(shop) } }));
    expect(second.error.message).toContain('--skip charge');
    await retry(second, { skip: ['charge'] });
    expect(shop.books).toEqual(['charge', 'ship']);
  });

  test('items that share an id, or differ in a token that is no credential, are not mixed up', async ({ expect }) => {
    const [a, b, c] = ['A', 'B', 'C'].map((name) => ({ id: 7, payment_token: name }));
    const shop = await startShop(
      { '/ship': [422, 422] },
      {
        '/list': [
          [a, b],
          [c, b],
          [b, c, a],
        ],
      },
    );
    const workflow_path = await t.write({
      express,
      tasks: { pay: post(shop, '/charge', { for: x('inputs.payment_token') }) },
    });
    const list = post(shop, '/list', {}, { undo: post(shop, '/unlist') });
    const items = x("tasks.list.output.body.map(item, item.merge({'token': tasks.login.output.body.n}))");
    const tasks = { login: login(shop), list, charge: batch({ workflow_path, items }), ship: ship(shop) };
    await t.retry(await t.retry(await t.run({ express, tasks })));
    expect(shop.books.toSorted((one, other) => one.localeCompare(other))).toEqual([
      'chargeA',
      'chargeB',
      'chargeC',
      'ship',
    ]);
  });
});

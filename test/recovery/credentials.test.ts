import { test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { batch, callsTo, inBothModes, keysOf, post, subflow, x } from '../support/flows.js';
import { withIdempotency } from '../support/payments.js';

const t = useBraid();
const TOKEN = x('tasks.login.output.body.token');

/** Only the newest login's token is valid. `statuses` gives, by path, those of its first requests that are no replays. */
async function startShop(statuses) {
  const books = { charges: 0, logins: 0 };
  const act = withIdempotency(({ path }) => {
    const status = statuses[path]?.shift() ?? 200;
    if (path === '/charge' && status !== 402) books.charges++;
    return { status, body: {} };
  });
  const server = await t.serve((request, response) => {
    if (request.path === '/login') return { body: { token: `token-number-${++books.logins}` } };
    const { authorization } = request.headers;
    return authorization && authorization !== `Bearer token-number-${books.logins}`
      ? { status: 401 }
      : act(request, response);
  });
  return Object.assign(server, { books });
}

const charging = (shop, token, headers = { authorization: `Bearer ${token}` }, body = {}) => ({
  uses: 'tools/http',
  with: { url: `${shop.url}/charge`, method: 'POST', headers, body },
});

const saga = (express, shop, charge) => ({
  express,
  tasks: {
    login: post(shop, '/login', {}, { undo: post(shop, '/logout') }),
    charge,
    ship: post(shop, '/ship', {}, { after: ['charge'] }),
  },
});

inBothModes((express) => {
  test.for(['Authorization', 'X-Api-Key', 'x-shopify-access-token', 'cookie'])(
    'a finished charge is not made again for a new token in %s',
    async (name, { expect }) => {
      const shop = await startShop({ '/ship': [422] });
      const run = await t.retry(await t.run(saga(express, shop, charging(shop, '', { [name]: `Bearer ${TOKEN}` }))));
      expect([run.status, shop.books]).toEqual(['completed', { charges: 1, logins: 2 }]);
    },
  );

  test('a header that is no credential does make the call different', async ({ expect }) => {
    const shop = await startShop({ '/ship': [422] });
    await t.retry(await t.run(saga(express, shop, charging(shop, '', { 'stripe-account': TOKEN }))));
    expect(shop.books.charges).toBe(2);
  });

  test.for(['subflow', 'batch'])('nor is one in a %s that is given the new token', async (kind, { expect }) => {
    const shop = await startShop({ '/ship': [422] });
    const child = await t.write({
      express,
      tasks: { charge: charging(shop, x(kind === 'batch' ? 'inputs.token' : 'inputs.pass')) },
    });
    const items = [{ token: TOKEN }];
    const pay =
      kind === 'subflow' ? subflow(child, { input_data: { pass: TOKEN } }) : batch({ workflow_path: child, items });
    const run = await t.retry(await t.run(saga(express, shop, pay)));
    expect([run.status, shop.books.charges]).toEqual(['completed', 1]);
  });

  test('a charge of unknown outcome keeps its key whatever changed, and stays unknown', async ({ expect }) => {
    const shop = await startShop({ '/charge': [500] });
    let run = await t.run(saga(express, shop, charging(shop, '', {}, { session: TOKEN })));
    for (let retries = 0; retries < 2; retries++) run = await t.retry(run);
    expect([shop.books.charges, new Set(keysOf(shop, '/charge')).size]).toEqual([1, 1]);
    expect(run.error.message).toMatch(/outcome.*unknown.*--rerun charge.*--skip charge/s);
  });

  test('it stays unknown when the server does not say why it refuses the changed request', async ({ expect }) => {
    const statuses = [500, 422, 422];
    const shop = await t.serve(({ path }) =>
      path === '/charge' ? { status: statuses.shift() } : { body: { token: shop.requests.length } },
    );
    await t.retry(await t.retry(await t.run(saga(express, shop, charging(shop, '', {}, { session: TOKEN })))));
    expect(keysOf(shop, '/charge')).toEqual(Array(3).fill(keysOf(shop, '/charge')[0]));
  });

  test.for(['subflow', 'batch'])(
    'a login in a %s is named by its path, and finished items are left alone',
    async (kind, { expect }) => {
      const shop = await startShop({ '/charge': [402] });
      const child = await t.write({ express, tasks: { login: post(shop, '/login'), charge: charging(shop, TOKEN) } });
      const pay =
        kind === 'subflow' ? subflow(child) : batch({ workflow_path: child, items: [1, 2], max_concurrency: 1 });
      const first = await t.run({ express, tasks: { pay } });
      shop.books.logins++;
      const second = await t.retry(first);
      expect(second.error.message).toContain('--rerun pay/login');
      await expect(t.braid.runs.retry(second.id, { rerun: ['login'] })).rejects.toThrow('Did you mean "pay/login"?');
      const third = await t.braid.runs.retry(second.id, { rerun: ['pay/login'], waitSeconds: 100 });
      expect([third.status, shop.books.charges]).toEqual(['completed', kind === 'subflow' ? 1 : 2]);
    },
  );

  test('a refund of unknown outcome is finished under its key with the new token', async ({ expect }) => {
    const statuses = { '/ship': [422], '/refund': [500] };
    const shop = await t.serve(({ path }) =>
      path === '/login' ? { body: { token: shop.requests.length } } : { status: statuses[path]?.shift() },
    );
    const undo = { uses: 'tools/http', with: { ...charging(shop, TOKEN).with, url: `${shop.url}/refund` } };
    await t.retry(await t.run(saga(express, shop, { ...charging(shop, TOKEN), undo })));
    const [first, second] = callsTo(shop, '/refund').map(({ headers }) => headers);
    expect(second['idempotency-key']).toBe(first['idempotency-key']);
    expect(second.authorization).toBe(callsTo(shop, '/charge')[1].headers.authorization);
  });

  test('a token that has expired is renewed by --rerun, and the error says so', async ({ expect }) => {
    const shop = await startShop({ '/charge': [402] });
    const first = await t.run({
      express,
      tasks: {
        order: post(shop, '/order'),
        login: post(shop, '/login'),
        charge: { ...charging(shop, TOKEN), after: ['order'] },
      },
    });
    shop.books.logins++;
    const second = await t.retry(first);
    expect(second.error.message).toMatch(/answered 401.*--rerun login\b/);
    const third = await t.braid.runs.retry(second.id, { rerun: ['login'], waitSeconds: 100 });
    expect([third.status, shop.books.charges, callsTo(shop, '/order').length]).toEqual(['completed', 1, 1]);
  });
});

import { afterAll, test } from 'vitest';
import { defineNode, z } from '../../src/index.js';
import { useBraid } from '../support/braid.js';
import { batch, callsTo, fail, get, inBothModes, pathsOf, post, subflow, x } from '../support/flows.js';
import { startServer } from '../support/http-server.js';
import { call, inTurn, useProvider } from '../support/provider.js';

const TOKEN = 'tok_a/b&c"d 0123';
const EMAIL = 'ann@warehouse.example';
const MASK = /^\*\*\*\{[\w-]+\}$/;

const given: unknown[] = [];
const ownNode = (type: string, traits = {}) =>
  defineNode({
    type,
    description: 'Notes its input, and gives it back.',
    input: z.object({ to: z.string().optional(), value: z.unknown() }),
    output: z.object({ value: z.unknown() }),
    run: (input, { run }) => (given.push([run.id, input.value]), { value: input.value }),
    ...traits,
  });

const pages = await startServer(({ path }) => ({
  headers: { link: `<${pages.url}/tenant/page2>; rel="next"` },
  body: { path },
}));
afterAll(() => pages.close());
const provider = useProvider();
const t = useBraid(async () => ({
  nodes: [ownNode('own/plain'), ownNode('own/placed', { originOf: ({ to }) => to })],
  env: {
    ...provider.env,
    BRAID_SECRET_TOKEN: TOKEN,
    BRAID_SECRET_DB: 'warehouse',
    BRAID_SECRET_PIN: '1234',
    BRAID_SECRET_BASE: `${pages.url}/tenant`,
  },
}));

const http = (input, more = {}) => ({ uses: 'tools/http', with: input, ...more });
const signed = (server, secret = 'TOKEN', more = {}) =>
  http({ url: `${server.url}/read`, headers: { key: x(`secrets.${secret}`) } }, more);
const bodiesAt = (server, path) => callsTo(server, path).map(({ body }) => body);
const echoing = () => t.serve(() => ({ body: { token: TOKEN } }));
const ECHO = x('tasks.read.output.body.token');

inBothModes((express) => {
  const run = (tasks, input?) => t.run({ express, tasks }, input);

  test('a secret that no workflow of the run names is left in results, and masked in errors', async ({ expect }) => {
    const server = await t.serve(({ path }) => ({ status: path === '/refuse' ? 400 : 200, body: { email: EMAIL } }));
    const { error } = await run({
      read: signed(server),
      send: post(server, '/send', x('tasks.read.output.body')),
      refuse: get(server, '/refuse', { after: ['send'] }),
    });
    expect(bodiesAt(server, '/send')).toEqual([{ email: EMAIL }]);
    expect(error.message).toContain('ann@***.example');
  });

  test('a secret is masked in the callers and callees of the workflow that names it', async ({ expect }) => {
    const server = await echoing();
    const outputs = { token: ECHO };
    const reader = await t.write({ express, tasks: { read: get(server, '/read') }, outputs });
    const namer = await t.write({ express, tasks: { read: signed(server, 'TOKEN', { when: false }) } });
    const runs = await Promise.all([
      run({ name: signed(server), child: subflow(x('inputs.target')) }, { target: reader }),
      run({ name: signed(server), items: batch({ workflow_path: reader, items: [{}] }) }),
      run({ read: get(server, '/read'), child: subflow(namer) }),
      run({ one: subflow(reader), other: subflow(namer) }),
    ]);
    for (const { status, output } of runs) {
      expect(status).toBe('completed');
      expect(JSON.stringify(output)).toContain('"token":"***');
      expect(JSON.stringify(output)).not.toContain('tok_a');
    }
  });

  test('the origin that returned a secret gets it back as it came', async ({ expect }) => {
    const body = { total: 11234.5, id: 'a1234', 1234: [btoa('1234')], stars: '***' };
    const server = await t.serve(() => ({ body }));
    const ended = await run({
      read: signed(server, 'PIN'),
      send: post(server, '/send', x('tasks.read.output.body'), { idempotency_key: x('tasks.read.output.body.id') }),
    });
    expect(callsTo(server, '/send')).toMatchObject([{ body, headers: { 'idempotency-key': 'a1234' } }]);
    // The second call names no secret, and still must not show the one that it was given.
    expect(ended.output.send.body.total).toMatch(MASK);
  });

  test('a base URL that comes back in a Link header works as the next url', async ({ expect }) => {
    const { id, output } = await run({
      first: http({ url: `${x('secrets.BASE')}/page1` }),
      next: http({ url: x("tasks.first.output.headers.link.split('<')[1].split('>')[0]") }),
    });
    expect(output?.next.body).toEqual({ path: '/tenant/page2' });
    expect((await t.braid.inspector.task(id, 'next')).input.url).toMatch(/^\*\*\*\{[\w-]+\}\/page2$/);
  });

  test.for([
    ['in a body', (other) => post(other, '/', { token: ECHO })],
    ['in a URL', (other) => get(other, `/?token=${ECHO}`)],
    ['as a name', (other) => post(other, '/', { [ECHO]: 1 })],
    ['in a key', (other) => post(other, '/', {}, { idempotency_key: ECHO })],
  ])('a mask %s fails a call to another origin before it is made', async ([, send], { expect }) => {
    const [server, other] = await Promise.all([echoing(), t.serve()]);
    const { error } = await run({ read: signed(server), send: { ...send(other), undo: post(other, '/undo') } });
    expect(error).toMatchObject({ code: 'MASKED_SECRET', message: expect.stringMatching(/TOKEN.*another origin/) });
    expect(other.requests).toEqual([]);
  });

  test('after a redirect, a mask belongs to the origin that answered', async ({ expect }) => {
    const server = await echoing();
    const moved = await t.serve(() => ({ status: 302, headers: { location: `${server.url}/read` } }));
    const { error } = await run({
      read: signed(moved),
      home: post(server, '/send', ECHO),
      away: post(moved, '/send', ECHO, { after: ['home'] }),
    });
    expect(error).toMatchObject({ code: 'MASKED_SECRET', task: 'away' });
    expect([bodiesAt(server, '/send'), pathsOf(moved)]).toEqual([[TOKEN], ['/read']]);
  });

  test('a mask that was changed, or comes from another run, draws nothing out', async ({ expect }) => {
    const server = await echoing();
    const { token } = (await run({ read: signed(server) })).output.read.body;
    const sent = [x('inputs.token'), x('tasks.read.output.body.token.substring(0, 30)')];
    for (const body of sent) {
      const { error } = await run({ read: signed(server), send: post(server, '/send', body) }, { token });
      expect(error?.code).toBe('MASKED_SECRET');
    }
    expect(bodiesAt(server, '/send')).toEqual([]);
  });

  test('error texts have plain masks, and can be sent anywhere', async ({ expect }) => {
    const [server, other] = await Promise.all([t.serve(() => ({ status: 401, body: { token: TOKEN } })), t.serve()]);
    await run({
      read: signed(server, 'TOKEN', { on_error: 'continue' }),
      quote: fail(`Refused ${ECHO}`, { on_error: 'continue' }),
      tell: post(other, '/', [x('tasks.read.error.message'), x('tasks.quote.error.message')]),
    });
    expect(bodiesAt(other, '/')).toEqual([[expect.stringContaining('{"token":"***"}'), 'Refused ***']]);
  });

  test('a retry repeats no call whose input holds a mask that was made again', async ({ expect }) => {
    let fails = true;
    const server = await t.serve(({ path }) => ({
      status: path === '/ship' && fails ? 400 : 200,
      body: { token: TOKEN },
    }));
    const failed = await run({
      read: signed(server, 'TOKEN', { undo: post(server, '/forget') }),
      send: post(server, '/send', ECHO),
      ship: post(server, '/ship', ECHO, { after: ['send'] }),
    });
    fails = false;
    expect((await t.retry(failed)).status).toBe('completed');
    expect(pathsOf(server)).toEqual(['/read', '/send', '/ship', '/forget', '/read', '/ship']);
    expect(bodiesAt(server, '/ship')).toEqual([TOKEN, TOKEN]);
  });

  test('a script carries a mask along, but is given none that stands for a number', async ({ expect }) => {
    const server = await t.serve(() => ({ body: { id: 'a1234', total: 11234.5 } }));
    const script = (script, input, more = {}) => ({ uses: 'tools/code_js', with: { script, input }, ...more });
    const { error } = await run({
      read: signed(server, 'PIN'),
      wrap: script('[input]', x('tasks.read.output.body.id')),
      send: post(server, '/send', x('tasks.wrap.output.result')),
      double: script('input * 2', x('tasks.read.output.body.total'), { after: ['send'] }),
    });
    expect(bodiesAt(server, '/send')).toEqual([['a1234']]);
    expect(error).toMatchObject({ code: 'MASKED_SECRET', task: 'double' });
  });

  test("a user's node gets a secret back only if it says where its call goes", async ({ expect }) => {
    const server = await echoing();
    const { id, error } = await run({
      read: signed(server),
      placed: { uses: 'own/placed', with: { to: server.url, value: ECHO } },
      plain: { uses: 'own/plain', with: { value: x('tasks.placed.output.value') } },
    });
    expect(error).toMatchObject({ code: 'MASKED_SECRET', task: 'plain' });
    expect(given.filter(([run]) => run === id)).toEqual([[id, TOKEN]]);
  });

  test('a model reads a mask, and can neither send it on nor turn it into the secret', async ({ expect }) => {
    const server = await echoing();
    const prompt = provider.script(
      inTurn(call('read'), ({ results }) => call('send', { body: results[0].body.token }), 'Done.'),
    );
    const { status } = await run({
      agent: { uses: 'agent/react_agent', with: { user_message: prompt }, tools: ['read', 'send'] },
      read: signed(server),
      send: http({ url: `${server.url}/send`, method: 'POST' }),
    });
    expect([status, pathsOf(server)]).toEqual(['completed', ['/read']]);
    expect(provider.asked(prompt).at(-1).results[1]).toMatchObject({ error: { code: 'MASKED_SECRET' } });
  });
});

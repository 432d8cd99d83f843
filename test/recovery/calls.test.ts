import { expect, test } from 'vitest';
import { Secrets } from '../../src/secrets/secrets.js';
import { useBraid } from '../support/braid.js';
import { callsTo, gate, inBothModes, pathsOf, post, x } from '../support/flows.js';
import { withIdempotency } from '../support/payments.js';

const t = useBraid({ env: { BRAID_SECRET_KEY: 'test_0123456789' } });

inBothModes((express) => {
  test('a 409 after an attempt of unknown outcome is waited out, and nothing is refunded', async ({ expect }) => {
    const done = gate();
    const server = await t.serve(withIdempotency(() => done.opened.then(() => ({ body: { charged: true } }))));
    const charge = {
      uses: 'tools/http',
      with: { url: `${server.url}/charge`, method: 'POST', timeout_seconds: 3 },
      retry: { max_attempts: 2, backoff: '10ms' },
      undo: post(server, '/refund'),
    };
    const run = await t.start({ express, tasks: { charge } });
    await expect.poll(() => server.requests.length).toBeGreaterThan(2);
    done.open();
    expect((await t.ended(run)).output).toMatchObject({ charge: { body: { charged: true } } });
    expect(callsTo(server, '/refund')).toEqual([]);
  });

  test('a 409 to a first attempt is a refusal', async ({ expect }) => {
    const server = await t.serve(() => ({ status: 409 }));
    const run = await t.run({ express, tasks: { a: post(server, '/', {}, { undo: post(server, '/undo') }) } });
    expect([run.status, pathsOf(server)]).toEqual(['failed', ['/']]);
  });

  test.for([
    [500, 'true', 2],
    [400, 'true', 2],
    [503, 'false', 1],
  ])('a %s with Stripe-Should-Retry: %s is sent %s times', async ([status, advice, count], { expect }) => {
    const server = await t.serve(() =>
      server.requests.length === 1 ? { status, headers: { 'stripe-should-retry': advice } } : {},
    );
    await t.run({ express, tasks: { a: post(server, '/') } });
    expect(server.requests).toHaveLength(count);
  });

  test('a call that could not be put into a request is not undone', async ({ expect }) => {
    const server = await t.serve();
    const a = {
      uses: 'tools/http',
      with: { url: server.url, query: { q: x('inputs.q') } },
      undo: post(server, '/undo'),
    };
    const run = await t.run({ express, tasks: { a } }, { q: 'half \ud83d' });
    expect([run.error.code, server.requests]).toEqual(['INVALID_INPUT', []]);
  });

  test('text in a response that only starts like a secret is passed on as it is', async ({ expect }) => {
    const body = { message: 'Running test... now' };
    const server = await t.serve(() => ({ body }));
    await t.run({ express, tasks: { a: post(server, '/'), b: post(server, '/on', x('tasks.a.output.body')) } });
    expect(callsTo(server, '/on')).toMatchObject([{ body }]);
  });

  test('so is such text in a refusal, when the run does not name the secret', async ({ expect }) => {
    const body = { message: 'Running test... now' };
    const server = await t.serve(() => ({ status: 422, body }));
    expect(
      (await t.run({ express, tasks: { a: post(server, '/', {}, { on_error: 'continue' }) } })).output.a.body,
    ).toEqual(body);
  });

  test('a secret that this worker lacks is tried again, since another worker may have it', async ({ expect }) => {
    const server = await t.serve();
    const retry = { max_attempts: 3, backoff: '1ms' };
    const run = await t.run({ express, tasks: { a: post(server, '/', { key: x('secrets.OTHER') }, { retry }) } });
    expect((await t.tasks(run)).a).toMatchObject({ attempts: 3, error: { code: 'SECRET_NOT_SET' } });
  });
});

test('a secret that is too long to be masked is refused at the start, and not quoted', () => {
  expect(() => new Secrets({ BRAID_SECRET_BUNDLE: 'x'.repeat(40_000) })).toThrow(
    /^BRAID_SECRET_BUNDLE is over 16 KiB[^x]*$/,
  );
});

test('a retry does not lose the event that a loop took just before it failed', async () => {
  const flow = (collect) => ({
    tasks: { go: { uses: 'utils/wait_for_event', repeat: { until: x('repeat.index == 2'), collect: x(collect) } } },
    outputs: { all: x('tasks.go.collected') },
  });
  const path = await t.write(flow('repeat.last.output.payload * 1'));
  const run = await t.braid.start({ workflow: path });
  for (const payload of [1, '20']) await t.braid.events.send(run.id, 'go', payload);
  expect((await t.ended(run)).status).toBe('failed');
  await t.write(flow('int(repeat.last.output.payload)'), path);
  const retry = await t.braid.runs.retry(run.id, { latest: true });
  for (const payload of [300, 4000]) await t.braid.events.send(run.id, 'go', payload).catch(() => undefined);
  expect((await t.ended(retry)).output).toEqual({ all: [1, 20, 300] });
});

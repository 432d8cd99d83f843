import { brotliCompressSync, gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { exported } from '../../src/values/exact.js';
import { httpNode } from '../../src/nodes/http/node.js';
import { redirected } from '../../src/nodes/http/redirect.js';
import { startServer, type Handler } from '../support/http-server.js';
import { failureOf, runEffect } from './run-effect.js';

const http = httpNode(['127.0.0.1']);
const JSON_TYPE = { 'content-type': 'application/json' };
const never = () => new Promise<void>(() => {});

async function serve(handler?: Handler) {
  const server = await startServer(handler);
  onTestFinished(() => server.close());
  return {
    ...server,
    call: (input: object = {}, signal?: AbortSignal) => runEffect(http, { url: server.url, ...input }, signal),
  };
}

describe('the request', () => {
  test('carries its query, headers and JSON body', async () => {
    const { url, call, requests } = await serve();
    const query = { q: 'a&b c', tag: [1, 2], none: null };
    await call({ url: `${url}/x?v=1`, method: 'post', query, headers: { 'X-N': 7, gone: null }, body: { a: 'é' } });
    expect(requests).toMatchObject([
      { method: 'POST', path: '/x?v=1&q=a%26b%20c&tag=1&tag=2', body: { a: 'é' }, headers: { 'x-n': '7' } },
    ]);
    expect(requests[0]?.headers).not.toHaveProperty('gone');
  });

  test('has the idempotency key on POST and PATCH, unless the task gives its own', async () => {
    const { call, requests } = await serve();
    for (const method of ['POST', 'PATCH', 'PUT', 'GET']) await call({ method });
    await call({ method: 'POST', headers: { 'IDEMPOTENCY-KEY': 'mine' } });
    const keys = requests.map(({ headers }) => headers['idempotency-key']);
    expect(keys).toEqual(['key-1', 'key-1', undefined, undefined, 'mine']);
  });

  test('is a form when its content type says so', async () => {
    const { call, requests } = await serve();
    const headers = { 'Content-Type': 'application/x-www-form-urlencoded' };
    await call({ method: 'POST', headers, body: { amount: 5, meta: { ids: ['a b'] } } });
    expect([...new URLSearchParams(requests[0]?.text)]).toEqual([
      ['amount', '5'],
      ['meta[ids][0]', 'a b'],
    ]);
  });

  test('turns a user and password in the URL into Basic authorization', async () => {
    const { host, call, requests } = await serve();
    await call({ url: `http://ann:p%40ss@${host}` });
    expect(requests[0]?.headers.authorization).toBe(`Basic ${btoa('ann:p@ss')}`);
  });

  test.each([
    { headers: { note: 'a\r\nx-admin: 1' } },
    { headers: { 'a b': '1' } },
    { headers: { 'transfer-encoding': 'chunked' } },
    { url: 'shop/orders' },
    { url: 'ftp://127.0.0.1' },
  ])('%j is refused before anything is sent', async (input) => {
    const { call, requests } = await serve();
    const { code, traits } = await failureOf(call(input));
    expect([code, !!traits.transient, !!traits.uncertain, requests]).toEqual(['INVALID_INPUT', false, false, []]);
  });
});

describe('the response', () => {
  test.each([
    ['long ids stay whole', JSON_TYPE, '{"id":9007199254740993}', { id: '9007199254740993' }],
    ['a BOM is dropped', { 'content-type': 'application/problem+json; charset=UTF-8' }, '\uFEFF[1]', [1]],
    ['broken JSON stays text', JSON_TYPE, '{oops', '{oops'],
    ['text is not parsed', {}, '[1]', '[1]'],
    [
      'its charset is used',
      { 'content-type': 'text/plain; charset=iso-8859-1' },
      Buffer.from('café', 'latin1'),
      'café',
    ],
    ['gzip is undone', { ...JSON_TYPE, 'content-encoding': 'gzip' }, gzipSync('[2]'), [2]],
    ['brotli is undone', { 'content-encoding': 'br' }, brotliCompressSync('hi'), 'hi'],
  ])('%s', async (_name, headers, body, expected) => {
    const { call } = await serve(() => ({ headers, body }));
    expect(exported((await call()).body)).toEqual(expected);
  });

  test('that is not text keeps every byte, in base64', async () => {
    const body = Buffer.from([0x25, 0x50, 0xff, 0xfe, 0]);
    const { call } = await serve(() => ({ headers: { 'content-type': 'application/pdf' }, body }));
    expect(await call()).toMatchObject({ body: body.toString('base64'), body_encoding: 'base64' });
  });

  test('that is nested past the limit stays text, also when its status fails the task', async () => {
    const body = '['.repeat(100_000) + ']'.repeat(100_000);
    const { call } = await serve(() => ({ status: 400, headers: JSON_TYPE, body }));
    expect(typeof (await failureOf(call())).traits.output?.body).toBe('string');
  });

  test('can be taken as it comes: any status, no redirect, text', async () => {
    const { call } = await serve(() => ({ status: 302, headers: { location: '/b', via: ['1', '2'] }, body: [1] }));
    const output = await call({ ok_statuses: ['2xx', 302], follow_redirects: false, parse_body: false });
    expect(output).toMatchObject({ status_code: 302, headers: { location: '/b', via: '1, 2' }, body: '[1]' });
  });

  test('is cut off at the limit when it never ends', async () => {
    const { call, requests } = await serve((_request, response) => {
      const pour = () => void response.write(Buffer.alloc(1 << 20));
      response.on('drain', pour);
      pour();
    });
    expect(await failureOf(call())).toMatchObject({ code: 'LIMIT_EXCEEDED', traits: { transient: false } });
    await expect.poll(() => requests[0]?.aborted).toBe(true);
  });

  test('is held to the limit after decompression', async () => {
    const { call } = await serve(() => ({
      headers: { 'content-encoding': 'gzip' },
      body: gzipSync(Buffer.alloc(33 << 20)),
    }));
    expect((await failureOf(call())).message).toContain('32 MiB');
  });
});

describe('a failure', () => {
  test.each([
    [402, false, false],
    [408, true, true],
    [429, true, false],
    [500, true, true],
    [503, true, false],
  ])('of status %i is transient: %s, uncertain: %s, and keeps its outputs', async (status, transient, uncertain) => {
    const { call } = await serve(() => ({ status, body: { why: 'no' } }));
    const { traits, message } = await failureOf(call({ method: 'POST' }));
    expect(traits).toMatchObject({
      transient,
      uncertain,
      repeatable: false,
      output: { status_code: status, body: { why: 'no' } },
    });
    expect(message).toContain('{"why":"no"}');
    expect((await failureOf(call({ method: 'PUT' }))).traits.repeatable).toBe(true);
  });

  test('rules out earlier attempts only if the server judged the request itself', async () => {
    const { call } = await serve(({ text }) => ({ status: Number(text) }));
    const statuses = ['401', '402', '408', '409', '422', '429', '500', '503'];
    const failures = await Promise.all(statuses.map((body) => failureOf(call({ method: 'POST', body }))));
    expect(statuses.filter((_, index) => failures[index]?.traits.conclusive)).toEqual(['402', '422']);
  });

  test('passes on Retry-After, as seconds or as a date', async () => {
    const { call } = await serve(({ text }) => ({ status: 429, headers: { 'retry-after': text } }));
    const waitFor = async (body: string) => (await failureOf(call({ method: 'PUT', body }))).traits.retryAfterMs;
    expect(await waitFor('7')).toBe(7000);
    expect(await waitFor(new Date(Date.now() + 3_600_000).toUTCString())).toBeGreaterThan(3_000_000);
    expect(await waitFor('soon')).toBeUndefined();
  });

  test('to connect is definite', async () => {
    const server = await startServer();
    await server.close();
    const failure = await failureOf(runEffect(http, { url: server.url, method: 'POST' }));
    expect(failure).toMatchObject({ code: 'NETWORK_ERROR', traits: { transient: true, uncertain: false } });
  });

  test('by a reset after sending is uncertain, and is not sent again', async () => {
    const { call, requests } = await serve((_request, response) => void response.destroy());
    expect((await failureOf(call({ method: 'POST' }))).traits).toMatchObject({ transient: true, uncertain: true });
    expect(requests).toHaveLength(1);
  });

  test('by timeout covers a body that trickles', async () => {
    const { call } = await serve((_request, response) => {
      const drip = setInterval(() => {
        response.write('.');
        if (vi.isFakeTimers()) vi.advanceTimersByTime(1000);
      }, 5);
      response.on('close', () => clearInterval(drip)).flushHeaders();
    });
    // Time passes only while the body trickles, so a slow machine cannot time out before the request is sent.
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const failure = await failureOf(call({ method: 'POST', timeout_seconds: 5 })).finally(() => vi.useRealTimers());
    expect(failure).toMatchObject({ code: 'HTTP_TIMEOUT', traits: { transient: true, uncertain: true } });
  });

  test('by abort closes the connection, and the request is not sent again', async () => {
    const { call, requests } = await serve(never);
    const controller = new AbortController();
    const failure = failureOf(call({ method: 'POST' }, controller.signal));
    await expect.poll(() => requests.length).toBe(1);
    controller.abort();
    expect((await failure).traits.uncertain).toBe(true);
    await expect.poll(() => requests.map(({ aborted }) => aborted)).toEqual([true]);
  });
});

describe('a redirect', () => {
  const moving =
    (status: number, then = 200): Handler =>
    ({ path }) =>
      path === '/' ? { status, headers: { location: '/next' } } : { status: then };

  test.each([
    [301, 'POST', 'pay'],
    [302, 'GET', ''],
    [303, 'GET', ''],
    [307, 'POST', 'pay'],
  ])('of a POST by %i goes on as a %s', async (status, method, text) => {
    const { call, requests } = await serve(moving(status));
    await call({ method: 'POST', body: 'pay', headers: { authorization: 'a' } });
    expect(requests[1]).toMatchObject({ method, text, path: '/next', headers: { authorization: 'a' } });
  });

  test('to a result page that fails leaves the POST uncertain', async () => {
    const { call } = await serve(moving(303, 503));
    expect((await failureOf(call({ method: 'POST' }))).traits).toMatchObject({ uncertain: true, repeatable: false });
  });

  test('to another origin carries no credential', async () => {
    const other = await serve();
    const { call } = await serve(() => ({ status: 307, headers: { location: other.url } }));
    await call({ headers: { Authorization: 'a', cookie: 'b', 'x-shop-token': 'c', accept: 'text/csv' } });
    expect(Object.keys(other.requests[0]?.headers ?? {}).sort()).toEqual([
      'accept',
      'connection',
      'host',
      'user-agent',
    ]);
  });

  test.each([301, 307, 308])('by %i to another origin is refused if it would take the body along', async (status) => {
    const other = await serve();
    const { call } = await serve(() => ({ status, headers: { location: other.url } }));
    const failure = await failureOf(call({ method: 'POST', body: { password: 'hunter2' } }));
    expect(failure).toMatchObject({ code: 'BAD_REDIRECT', message: expect.stringContaining(other.url) });
    expect(other.requests).toEqual([]);
  });

  test('to a result page at another origin is followed, without the body', async () => {
    const other = await serve();
    const { call } = await serve(() => ({ status: 303, headers: { location: other.url } }));
    await call({ method: 'POST', body: 'pay' });
    expect(other.requests).toMatchObject([{ method: 'GET', text: '' }]);
  });

  test('from http to https keeps the body only on the same host', () => {
    const from = { url: new URL('http://shop.test/pay'), method: 'POST' as const, headers: new Map(), body: 'pay' };
    const to = (location: string) => redirected(from, 308, location, () => false);
    expect(to('https://shop.test/pay').body).toBe('pay');
    expect(() => to('https://www.shop.test/pay')).toThrow('another origin');
    expect(() => to('https://shop.test:8443/pay')).toThrow('another origin');
  });

  test('in a circle ends', async () => {
    const { call } = await serve(() => ({ status: 302, headers: { location: '/' } }));
    expect(await failureOf(call())).toMatchObject({ code: 'BAD_REDIRECT', traits: { transient: false } });
  });
});

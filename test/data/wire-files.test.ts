import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import type { ServerResponse } from 'node:http';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { deflateRawSync, gzipSync } from 'node:zlib';
import Sqlite from 'better-sqlite3';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { FileService } from '../../src/files/service.js';
import { openStore } from '../../src/stores.js';
import { LIMITS } from '../../src/values/limits.js';
import { failureOf } from '../nodes/run-effect.js';
import { gate } from '../support/flows.js';
import type { Handler } from '../support/http-server.js';
import { fieldsIn, serve as serveWith, typed } from './wire-support.js';

const MIB = 1 << 20;
const LARGE = randomBytes(3 * MIB + 1);
const AS_FILE = { response: 'file' };
let folder, store, files: FileService;

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'braid-wire-'));
  store = await openStore(join(folder, 'braid.db'));
  files = new FileService(store);
});
afterAll(async () => {
  await store.close();
  await rm(folder, { recursive: true });
});

const serve = (handler?: Handler, context = {}) => serveWith(handler, { files, ...context });
const holds = async (file, bytes: Buffer) => (await buffer(files.open(file))).equals(bytes);

function storedChunks() {
  const db = new Sqlite(join(folder, 'braid.db'), { readonly: true });
  onTestFinished(() => void db.close());
  return db.prepare('select count(*) from braid_file_chunks').pluck().get();
}

describe('a response as a file', () => {
  test.each([
    [{}, LARGE],
    [{ connection: 'close', 'content-length': LARGE.length }, LARGE],
    [{ 'content-encoding': 'gzip' }, gzipSync(LARGE, { level: 0 })],
    [{ 'content-encoding': 'deflate' }, deflateRawSync(LARGE, { level: 0 })],
  ])('with %j keeps every byte, after a redirect', async (headers, body) => {
    const { call } = await serve(({ path }) =>
      path === '/'
        ? { status: 302, headers: { location: '/a/M%C3%BCller.pdf?v=1' }, body: 'moved' }
        : { headers, body },
    );
    const { body: file } = await call(AS_FILE);
    expect(file).toMatchObject({ name: 'Müller.pdf', type: 'text/plain', size: LARGE.length });
    expect(await holds(file, LARGE)).toBe(true);
  });

  test.each([
    ['/x', "attachment; filename*=UTF-8''%E2%82%AC.csv", '€.csv'],
    ['/x', 'attachment; filename="../../a b.csv"', 'a b.csv'],
    ['/x', 'attachment; filename="k3y/secret.csv"', 'download.csv'],
    ['/k3y/secret', '', 'download'],
    ['/', '', 'download'],
  ])('from %s with %j is named %s', async (path, disposition, name) => {
    const headers = { 'content-disposition': disposition, ...typed('text/csv; k=k3y/secret') };
    const { call, url } = await serve(() => ({ headers }), { holdsSecret: (text) => text.includes('k3y/secret') });
    expect((await call({ ...AS_FILE, url: url + path })).body).toMatchObject({
      name,
      type: 'application/octet-stream',
    });
  });

  test('is not made of a failed status, whose error stays readable', async () => {
    const { call } = await serve(() => ({ status: 403, body: { why: 'expired' } }));
    expect(await failureOf(call(AS_FILE))).toMatchObject({
      message: expect.stringContaining('403 Forbidden: {"why":"expired"}'),
      traits: { output: { body: { why: 'expired' } } },
    });
  });

  test('is refused at once if its length is over the limit, which a HEAD may still ask for', async () => {
    const { call, requests } = await serve(({ method }, response) => {
      response.writeHead(200, { 'content-length': 2 ** 30 + 1 }).flushHeaders();
      if (method === 'HEAD') response.end();
    });
    expect(await failureOf(call(AS_FILE))).toMatchObject({ code: 'LIMIT_EXCEEDED', traits: { transient: false } });
    await expect.poll(() => requests[0].aborted).toBe(true);
    expect((await call({ method: 'HEAD' })).status_code).toBe(200);
  });

  const endless: Handler = (_request, response) => {
    const pour = () => void response.write(LARGE);
    response.on('drain', pour);
    pour();
  };
  const cut: Handler = (_request, response) => void response.write(LARGE, () => response.destroy());
  const zipped = (body: Buffer) => () => ({ headers: { 'content-encoding': 'gzip' }, body });

  test.each([
    ['never ends', endless, 'LIMIT_EXCEEDED'],
    ['is too large once decompressed', zipped(gzipSync(Buffer.alloc(5 * MIB))), 'LIMIT_EXCEEDED'],
    ['is cut off', cut, 'NETWORK_ERROR'],
    ['is broken gzip', zipped(gzipSync(LARGE, { level: 0 }).subarray(0, -9)), 'BAD_RESPONSE'],
  ])('that %s fails, and leaves nothing behind', async (_name, handler, code) => {
    const limit = vi.spyOn(LIMITS, 'storedFileBytes', 'get').mockReturnValue((4 * MIB) as never);
    onTestFinished(() => limit.mockRestore());
    const before = storedChunks();
    const { call } = await serve(handler);
    expect((await failureOf(call(AS_FILE))).code).toBe(code);
    expect(storedChunks()).toBe(before);
  });

  test('that is aborted closes the connection', async () => {
    const { call, requests } = await serve((_request, response) => void response.write('a'));
    const controller = new AbortController();
    const failure = failureOf(call(AS_FILE, controller.signal));
    await expect.poll(() => requests.length).toBe(1);
    controller.abort();
    expect((await failure).code).toBe('CANCELLED');
    await expect.poll(() => requests[0].aborted).toBe(true);
  });

  test.each([
    [MIB, undefined, 'saved'],
    [1, undefined, 'HTTP_TIMEOUT'],
    [MIB, 30, 'HTTP_TIMEOUT'],
  ])('that comes at %i bytes in 20 s, with a timeout of %s, is %s', async (step, timeout_seconds, expected) => {
    const asked = gate();
    let taken = 0;
    const save = async (source) => {
      for await (const piece of source) taken += piece.length;
      return {};
    };
    const { call } = await serve((_request, response) => (response.flushHeaders(), asked.open(response)), {
      files: { save },
    });
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    let outcome;
    const ended = call({ ...AS_FILE, timeout_seconds }).then(
      () => (outcome = 'saved'),
      ({ code }) => (outcome = code),
    );
    const response = (await asked.opened) as unknown as ServerResponse;
    vi.advanceTimersByTime(1000);
    for (let turn = 1; turn <= 3; turn++) {
      response.write(Buffer.alloc(step));
      await expect.poll(() => outcome !== undefined || taken === turn * step, { interval: 1 }).toBe(true);
      vi.advanceTimersByTime(20_000);
    }
    response.end();
    expect(await ended).toBe(expected);
  });
});

describe('a file in a request', () => {
  const saved = (bytes = LARGE) => files.save(bytes, { name: 'Rechnung "ü".pdf', type: 'application/pdf' });

  test.each([LARGE.length, 0])(
    'of %i bytes is the body, with its type and length, again after a redirect',
    async (size) => {
      const { call, requests } = await serve(({ path }) =>
        path === '/' ? { status: 307, headers: { location: '/b' } } : {},
      );
      const bytes = LARGE.subarray(0, size);
      await call({ method: 'PUT', body: await saved(bytes) });
      expect(requests.map((request) => request.bytes.equals(bytes))).toEqual([true, true]);
      expect(requests[1].headers).toMatchObject({ 'content-type': 'application/pdf', 'content-length': `${size}` });
    },
  );

  test('is no longer read once the server has refused it', async () => {
    const server = createServer((socket) =>
      socket
        .resume()
        .on('error', () => {})
        .once('data', () => socket.write('HTTP/1.1 413 Too Large\r\ncontent-length: 2\r\n\r\nno')),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const closed = gate();
    async function* open() {
      try {
        for (;;) yield setTimeout(1, LARGE.subarray(0, 1000));
      } finally {
        closed.open();
      }
    }
    const { call } = await serve(undefined, { files: { open, isFile: () => true } });
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const failure = await failureOf(call({ url, method: 'PUT', body: { size: 2 ** 30, type: 'text/csv' } }));
    expect(failure.message).toContain('413 Payload Too Large: no');
    await closed.opened;
  });

  test('is a field of a multipart body, which is the same in each attempt', async () => {
    const { call, requests } = await serve();
    const bytes = LARGE.subarray(0, 1000);
    const file = await saved(bytes);
    const input = { method: 'POST', headers: typed('multipart/form-data'), body: { why: 'audit', docs: [file, file] } };
    await call(input);
    await call(input);
    const doc = ['docs', { name: file.name, type: file.type, bytes }];
    expect(await fieldsIn(requests[0])).toEqual([['why', 'audit'], doc, doc]);
    expect(requests[1].bytes).toEqual(requests[0].bytes);
  });

  test.each([
    [{}, 'body.docs.0 is a file'],
    [typed('application/x-www-form-urlencoded'), '"docs[0]" is a file'],
  ])('is refused inside a body with the headers %j', async (headers, cause) => {
    const { call, requests } = await serve();
    const failure = await failureOf(call({ method: 'POST', headers, body: { docs: [await saved()] } }));
    expect([failure.message, requests]).toEqual([expect.stringContaining(cause), []]);
  });

  test('is not what data that looks like one sends', async () => {
    const { call, requests } = await serve();
    const body = { ...(await saved()), size: 1 };
    await call({ method: 'POST', body });
    expect(requests[0].body).toEqual(body);
  });

  test.each([{}, typed('multipart/form-data')])('that is gone fails with no effect, with %j', async (headers) => {
    const empty = new FileService({ maskKey: store.maskKey, files: { find: async () => undefined } } as never);
    const { call } = await serve(undefined, { files: empty });
    const file = await saved();
    const body = 'content-type' in headers ? { file } : file;
    expect(await failureOf(call({ method: 'POST', headers, body }))).toMatchObject({
      code: 'FILE_NOT_FOUND',
      traits: { transient: false, uncertain: false },
    });
  });
});

import { afterAll, beforeAll } from 'vitest';
import { startApi } from '../../api/server.js';
import type { BraidOptions } from '../../src/index.js';
import { startBraid } from './braid.js';

export const API_KEY = 'the-key-of-the-tests';

/** Text and bytes are sent as they are, anything else as JSON. */
export async function send(method: string, url: string, body?: unknown, headers = {}) {
  const isRaw = body === undefined || typeof body === 'string' || body instanceof Uint8Array;
  const response = await fetch(url, {
    method,
    headers: { ...(!isRaw && { 'content-type': 'application/json' }), ...headers },
    body: isRaw ? body : JSON.stringify(body),
  });
  const text = await response.text();
  const isJson = text !== '' && response.headers.get('content-type')?.includes('json');
  return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
}

/** A test Braid with its API. The paths of `get`, `post` and `call` are under `/api/v1`, and carry the key. */
export async function startTestApi(options?: Partial<BraidOptions>) {
  const base = await startBraid(options);
  const api = await startApi(base.braid, { host: '127.0.0.1', port: 0, apiKey: API_KEY });
  const call = (method: string, path: string, body?: unknown, headers = {}) =>
    send(method, `${api.url}/api/v1${path}`, body, { authorization: `Bearer ${API_KEY}`, ...headers });
  return {
    ...base,
    api,
    url: api.url,
    call,
    get: (path: string) => call('GET', path),
    post: (path: string, body?: unknown, headers = {}) => call('POST', path, body, headers),
    async close() {
      await api.close();
      await base.close();
    },
  };
}

export type TestApi = Awaited<ReturnType<typeof startTestApi>>;

/** One API for all the tests of a file. Its members are there once the tests begin. */
export function useApi(options?: Partial<BraidOptions>): TestApi {
  const shared = {} as TestApi;
  beforeAll(async () => void Object.assign(shared, await startTestApi(options)));
  afterAll(() => shared.close());
  return shared;
}

import { stringifyJson } from '../../src/values/json-text.js';
import { session, setKey } from './key.js';

export interface Page<Item> {
  items: Item[];
  total: number;
}

interface Fault {
  path: string;
  message: string;
  line?: number;
}

export class Problem extends Error {
  constructor(
    message: string,
    /** 0 when no answer came. */
    readonly status = 400,
    readonly faults: Fault[] = [],
  ) {
    super(message);
  }

  /** Whether the same request may yet succeed. */
  get isPassing(): boolean {
    return this.status === 0 || this.status >= 500;
  }
}

export function problemOf(error: unknown): Problem {
  return error instanceof Problem ? error : new Problem('Braid does not answer.', 0);
}

interface Options {
  method?: string;
  /** A `Blob` is sent as it is, and anything else as JSON. */
  body?: object;
  idempotencyKey?: string;
  signal?: AbortSignal;
}

/** Calls the API with the key. If the key is refused, the browser is signed out. */
export async function request(path: string, { body, idempotencyKey, ...options }: Options): Promise<Response> {
  const { key } = session.get();
  const json = body instanceof Blob ? undefined : body && stringifyJson(body);
  const response = await fetch(`api/v1/${path}`, {
    ...options,
    cache: 'no-store',
    body: body instanceof Blob ? body : json,
    headers: {
      // `fetch` throws on what a header cannot hold, which would look like an outage and not like a wrong key.
      authorization: `Bearer ${key?.replace(/[^ -\u00ff]/g, '?')}`,
      ...(json && { 'content-type': 'application/json' }),
      ...(idempotencyKey && { 'idempotency-key': idempotencyKey }),
    },
  });
  if (response.ok) return response;
  if (response.status === 401 && session.get().key === key) setKey(null, { wasRefused: true });
  const { detail, errors } = (await response.json().catch(() => ({}))) as { detail?: string; errors?: Fault[] };
  throw new Problem(detail ?? `The server answered with status ${response.status}.`, response.status, errors);
}

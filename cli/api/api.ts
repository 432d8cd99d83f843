import { randomUUID } from 'node:crypto';
import { createParser } from 'eventsource-parser';
import { BraidError, messageOf, type ErrorKind, type Problem } from '../../src/values/errors.js';

export type Query = Record<string, string | number | boolean | undefined>;

const KINDS: Record<number, ErrorKind> = { 404: 'not_found', 409: 'conflict', 413: 'too_large' };

/** Builds a route, keeping each value one segment of it: route`/runs/${id}/cancel`. */
export function route(text: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(text, ...values.map(encodeURIComponent));
}

/** A client of `/api/v1`. A problem document becomes a `BraidError`. */
export class Api {
  constructor(
    readonly url: string,
    readonly key: string,
  ) {}

  get<Answer>(path: string, query: Query = {}): Promise<Answer> {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)]));
    return this.request('GET', given.length > 0 ? `${path}?${search.toString()}` : path);
  }

  post<Answer>(path: string, body: unknown = {}, idempotencyKey: string = randomUUID()): Promise<Answer> {
    return this.request('POST', path, body, { 'idempotency-key': idempotencyKey });
  }

  /** Hands over the data of each server-sent event, until the stream ends. */
  async stream<Data>(path: string, onData: (data: Data) => void, signal: AbortSignal): Promise<void> {
    const { body } = await fetch(`${this.url}/api/v1${path}`, {
      headers: { authorization: `Bearer ${this.key}` },
      signal,
    });
    const parser = createParser({ onEvent: ({ data }) => onData(JSON.parse(data) as Data) });
    for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) parser.feed(text);
  }

  /** Posts a YAML or JSON file as it is. */
  upload<Answer>(path: string, text: string): Promise<Answer> {
    return this.send('POST', path, text, { 'content-type': 'application/yaml' });
  }

  request<Answer>(method: string, path: string, body?: unknown, headers: object = {}): Promise<Answer> {
    if (body === undefined) return this.send(method, path, undefined, headers);
    return this.send(method, path, JSON.stringify(body), { 'content-type': 'application/json', ...headers });
  }

  private async send<Answer>(method: string, path: string, body: string | undefined, more: object): Promise<Answer> {
    const headers = { authorization: `Bearer ${this.key}`, ...more };
    let response: Response;
    let text: string;
    try {
      response = await fetch(`${this.url}/api/v1${path}`, { method, headers, body });
      text = await response.text();
    } catch (error) {
      const cause = messageOf((error as Error).cause ?? error) || 'no connection';
      throw new BraidError('SERVER_UNREACHABLE', `Braid does not answer at ${this.url}: ${cause}.`, {
        kind: 'unavailable',
      });
    }
    if (response.status === 204) return undefined as Answer;
    const kind = response.status >= 500 ? 'unavailable' : KINDS[response.status];
    if (!response.headers.get('content-type')?.includes('json')) {
      throw new BraidError('BAD_RESPONSE', `${this.url} answered ${response.status}, but not as Braid does.`, { kind });
    }
    if (response.ok) return JSON.parse(text) as Answer;
    if (response.status === 401) {
      throw new BraidError('UNAUTHORIZED', `${this.url} refused the API key. Set BRAID_API_KEY to that server's key.`);
    }
    const { code, detail, errors } = JSON.parse(text) as { code?: string; detail?: string; errors?: Problem[] };
    throw new BraidError(code ?? 'BAD_RESPONSE', detail ?? `${this.url} answered ${response.status}.`, {
      kind,
      problems: errors,
    });
  }
}

import { unescape } from 'node:querystring';
import { asText, isObject, type Json } from '../../values/json.js';
import { isIdempotent } from '../../engine/calls.js';
import { NodeError } from '../../engine/effect.js';
import type { HttpInput } from './contract.js';

export interface Request {
  url: URL;
  method: HttpInput['method'];
  /** By lower-case name. */
  headers: Map<string, string>;
  body?: string;
}

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

const invalid = (message: string): NodeError => new NodeError('INVALID_INPUT', message);

export function webUrl(text: string, base?: URL): URL | undefined {
  try {
    const url = new URL(text, base);
    return url.protocol === 'http:' || url.protocol === 'https:' ? url : undefined;
  } catch {
    return undefined;
  }
}

function headerValue(name: string, given: string): string {
  const value = given.trim();
  if (/^[ -~]*$/.test(value)) return value;
  if (/(?!\t)\p{Cc}/u.test(value)) throw invalid(`The header "${name}" holds a line break or a control character.`);
  // The socket takes one byte for each character.
  return Buffer.from(value).toString('latin1');
}

/** Nested values are named `a[b][0]`, as form APIs expect. */
function formFields(name: string, value: Json): string[] {
  if (value === null) return [];
  if (typeof value !== 'object' && !`${name} ${value}`.isWellFormed())
    throw invalid(`The field "${name}" holds half of a character, such as an emoji that was cut, and cannot be sent.`);
  if (typeof value !== 'object') return [`${encodeURIComponent(name)}=${encodeURIComponent(value)}`];
  return Object.entries(value).flatMap(([key, part]) => formFields(name === '' ? key : `${name}[${key}]`, part));
}

function queryText(query: NonNullable<HttpInput['query']>): string {
  const fields = Object.entries(query).flatMap(([name, value]) =>
    [value].flat().flatMap((one) => formFields(name, one)),
  );
  return fields.join('&');
}

function bodyText(body: Json, headers: Map<string, string>): string {
  const type = headers.get('content-type');
  if (type === undefined) {
    headers.set('content-type', typeof body === 'string' ? 'text/plain; charset=utf-8' : 'application/json');
  } else if (isObject(body) && /x-www-form-urlencoded/i.test(type)) return formFields('', body).join('&');
  return asText(body);
}

export function firstRequest(input: HttpInput, idempotencyKey: string): Request {
  const url = webUrl(input.url);
  if (!url) throw invalid(`url: "${input.url}" is not a URL that starts with http:// or https://.`);
  const query = input.query && queryText(input.query);
  if (query) url.search += url.search ? `&${query}` : query;

  const headers = new Map<string, string>().set('user-agent', 'braid');
  if (!isIdempotent(input.method)) headers.set('idempotency-key', headerValue('Idempotency-Key', idempotencyKey));
  if (url.username || url.password) {
    headers.set(
      'authorization',
      `Basic ${Buffer.from(unescape(`${url.username}:${url.password}`)).toString('base64')}`,
    );
  }
  for (const [name, value] of Object.entries(input.headers ?? {})) {
    if (!HEADER_NAME.test(name)) throw invalid(`"${name}" cannot be the name of a header.`);
    if (value !== null) headers.set(name.toLowerCase(), headerValue(name, String(value)));
  }
  headers.delete('content-length');

  const body = input.body === undefined || input.body === null ? undefined : bodyText(input.body, headers);
  return { url, method: input.method, headers, body };
}

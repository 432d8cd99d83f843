import type { FastifyInstance, FastifyRequest } from 'fastify';
import { parse as parseForm } from 'node:querystring';
import { BraidError, messageOf } from '../../src/values/errors.js';
import { parseJson } from '../../src/values/json-text.js';
import { checkedSize, LIMITS } from '../../src/values/limits.js';

const MIB = 1024 * 1024;

/** A value at its limit, with room for the fields around it. */
export const VALUE_BODY_BYTES = LIMITS.valueBytes + MIB;

export interface BodyRules {
  /** Default: `json`, whatever the content type says. `payload` is JSON, a form or text, as the sender chose. */
  reads?: keyof typeof READERS;
  /** Default: 1 MiB. */
  limitBytes?: number;
}

function textOf(bytes: Buffer, type: string): string {
  const charset = /charset="?([\w-]+)/i.exec(type)?.[1] ?? 'utf-8';
  try {
    return new TextDecoder(charset, { fatal: true }).decode(bytes);
  } catch {
    throw new BraidError('INVALID_BODY', `The body is not ${charset} text.`);
  }
}

function jsonOf(text: string): unknown {
  if (text.trim() === '') return undefined;
  try {
    return parseJson(text);
  } catch (error) {
    throw new BraidError('INVALID_JSON', `The body is not JSON: ${messageOf(error)}`);
  }
}

async function multipartOf(bytes: Buffer, type: string): Promise<unknown> {
  const form = await new Response(new Uint8Array(bytes), { headers: { 'content-type': type } }).formData().catch(() => {
    throw new BraidError('INVALID_BODY', 'The body is not the multipart form that its content type names.');
  });
  const fields = new Map<string, unknown[]>();
  for (const [name, part] of form) {
    const value =
      typeof part === 'string'
        ? part
        : { filename: part.name, type: part.type, base64: Buffer.from(await part.arrayBuffer()).toString('base64') };
    if (!fields.get(name)?.push(value)) fields.set(name, [value]);
  }
  return Object.fromEntries(Array.from(fields, ([name, values]) => [name, values.length > 1 ? values : values[0]]));
}

function payloadOf(bytes: Buffer, type: string): unknown {
  if (/^multipart\/form-data/i.test(type)) return multipartOf(bytes, type);
  const text = textOf(bytes, type);
  if (/^[^;]*[/+]json/i.test(type)) return jsonOf(text);
  // `curl -d` labels JSON as a form, and `fetch` labels it as plain text.
  const looksLikeJson = /^\s*[{[]/.test(text);
  if (/^application\/x-www-form-urlencoded/i.test(type)) {
    return looksLikeJson ? jsonOf(text) : { ...parseForm(text, '&', '=', { maxKeys: 0 }) };
  }
  try {
    return looksLikeJson ? jsonOf(text) : text;
  } catch {
    return text;
  }
}

const READERS = {
  json: (bytes: Buffer, type: string): unknown => jsonOf(textOf(bytes, type)),
  payload: payloadOf,
  text: textOf,
  bytes: (bytes: Buffer): Buffer => bytes,
};

async function bodyOf(request: FastifyRequest, bytes: Buffer): Promise<unknown> {
  const { reads = 'json' } = request.routeOptions.config as BodyRules;
  if (bytes.length === 0 || request.is404) return undefined;
  const body = await READERS[reads](bytes, request.headers['content-type'] ?? '');
  // Nesting past the limit would overflow the stack of whatever walks the value next.
  if (reads !== 'bytes') checkedSize(body, 'The body', Infinity);
  return body;
}

/** Each route's `BodyRules` decide how its body is read. An empty body is `undefined`. */
export function readBodies(fastify: FastifyInstance): void {
  fastify.addHook('onRoute', (route) => {
    route.bodyLimit = (route.config as BodyRules | undefined)?.limitBytes ?? MIB;
  });
  // Fastify would drop the body of a GET unseen, and the caller would believe that it was read.
  fastify.addHttpMethod('GET', { hasBody: true, overrideExisting: true });
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', { parseAs: 'buffer' }, bodyOf);
}

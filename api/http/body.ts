import type { FastifyInstance } from 'fastify';
import { parse as parseForm } from 'node:querystring';
import { BraidError, messageOf } from '../../src/definition/errors.js';
import { parseJson } from '../../src/definition/json-text.js';
import { checkedSize, LIMITS } from '../../src/definition/limits.js';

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
  const charset = /charset="?([\w-]+)/.exec(type)?.[1] ?? 'utf-8';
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

function payloadOf(text: string, type: string): unknown {
  const isForm = type.startsWith('application/x-www-form-urlencoded');
  // `curl -d` labels JSON as a form, and `fetch` labels it as plain text.
  if (/^[^;]*[/+]json/.test(type) || (isForm && /^\s*[{[]/.test(text))) return jsonOf(text);
  if (isForm) return { ...parseForm(text, '&', '=', { maxKeys: 0 }) };
  try {
    return /^\s*[{[]/.test(text) ? jsonOf(text) : text;
  } catch {
    return text;
  }
}

const READERS = {
  json: (bytes: Buffer, type: string): unknown => jsonOf(textOf(bytes, type)),
  payload: (bytes: Buffer, type: string): unknown => payloadOf(textOf(bytes, type), type),
  text: textOf,
  bytes: (bytes: Buffer): Buffer => bytes,
};

/** Each route's `BodyRules` decide how its body is read. An empty body is `undefined`. */
export function readBodies(fastify: FastifyInstance): void {
  fastify.addHook('onRoute', (route) => {
    route.bodyLimit = (route.config as BodyRules | undefined)?.limitBytes ?? MIB;
  });
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', { parseAs: 'buffer' }, (request, bytes: Buffer, done) => {
    const { reads = 'json' } = request.routeOptions.config as BodyRules;
    if (bytes.length === 0 || request.is404) return done(null, undefined);
    let body: unknown;
    try {
      body = READERS[reads](bytes, request.headers['content-type']?.toLowerCase() ?? '');
      // Nesting past the limit would overflow the stack of whatever walks the value next.
      if (reads !== 'bytes') checkedSize(body, 'The body', Infinity);
    } catch (error) {
      return done(error as Error);
    }
    done(null, body);
  });
}

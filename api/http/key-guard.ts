import type { onRequestHookHandler } from 'fastify';
import { createHash, timingSafeEqual } from 'node:crypto';
import { BraidError } from '../../src/values/errors.js';
import { sendProblem } from './problems.js';

export const GUARDED = '/api/v1';

const hashOf = (key: string): Buffer => createHash('sha256').update(key).digest();

/** A hook and not a Nest guard, which would run only after a stranger's body had been read. */
export function keyGuard(apiKey: string): onRequestHookHandler {
  if (!apiKey?.trim()) throw new BraidError('INVALID_SETTING', 'The API needs a key, and it must not be empty.');
  const expected = hashOf(apiKey.trim());
  return (request, reply, done) => {
    // The route that matched decides, since a URL can spell the same path in many ways.
    if (!(request.routeOptions.url ?? request.url).startsWith(GUARDED)) return done();
    const given = /^Bearer +(.+)$/i.exec(request.headers.authorization ?? '')?.[1];
    if (given !== undefined && timingSafeEqual(hashOf(given), expected)) return done();
    sendProblem(reply.header('www-authenticate', 'Bearer'), {
      status: 401,
      code: 'UNAUTHORIZED',
      detail: given ? 'The API key is wrong.' : 'Send the API key as "Authorization: Bearer KEY".',
    });
  };
}

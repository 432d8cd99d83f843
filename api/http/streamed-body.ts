import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { BraidError } from '../../src/values/errors.js';

const LINGER_MS = 2000;

export interface StreamRules {
  /** The route reads its body itself, with `streamOf`. Only a `Content-Length` is checked against its limit. */
  isStreamed?: boolean;
}

/** The rest of a refused body may be endless. But a connection that is closed at once may take the refusal with it. */
function dropRest(request: IncomingMessage): void {
  if (request.resume().complete) return;
  setTimeout(() => request.complete || request.socket.destroy(), LINGER_MS).unref();
}

/** Keeps the body parser, which would read a whole body into memory, away from routes that stream theirs. */
export function streamBodies(fastify: FastifyInstance): void {
  fastify.addHook('onRoute', (route) => {
    if (!(route.config as StreamRules | undefined)?.isStreamed) return;
    route.preParsing = async ({ headers }) =>
      Object.assign(Readable.from([]), { receivedEncodedLength: Number(headers['content-length']) });
    route.onResponse = async ({ raw }) => dropRest(raw);
  });
}

export async function* streamOf({ raw }: FastifyRequest): AsyncGenerator<Uint8Array> {
  try {
    // Destroying the request would close the connection before a refusal could be sent on it.
    yield* raw.iterator({ destroyOnReturn: false });
  } catch {
    throw new BraidError('INVALID_BODY', 'The connection closed before the whole body had come.');
  }
}

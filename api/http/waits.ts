import { createParamDecorator } from '@nestjs/common';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { BraidError } from '../../src/values/errors.js';

const servers = new WeakMap<object, Waits>();

function ended(): BraidError {
  const message = 'The server is stopping. The run goes on: repeat the request with the same Idempotency-Key.';
  return new BraidError('SERVER_STOPPING', message, { kind: 'unavailable' });
}

/** A server's long polls and streams, which would otherwise keep it from closing. */
export class Waits {
  private readonly open = new Set<AbortController>();
  private isOver = false;

  constructor(fastify: FastifyInstance) {
    servers.set(fastify, this);
  }

  signalFor({ raw: response }: FastifyReply): AbortSignal {
    if (this.isOver || response.destroyed) return AbortSignal.abort(ended());
    const wait = new AbortController();
    this.open.add(wait);
    response.once('close', () => {
      this.open.delete(wait);
      if (!response.writableFinished) wait.abort(ended());
    });
    return wait.signal;
  }

  end(): void {
    this.isOver = true;
    for (const wait of this.open) wait.abort(ended());
  }
}

/** An `AbortSignal` for when the caller hangs up or the server stops. It ends a wait, never a run. */
export const WaitSignal = createParamDecorator((_data, context) => {
  const reply = context.switchToHttp().getResponse<FastifyReply>();
  return servers.get(reply.server)?.signalFor(reply);
});

import type { FastifyReply } from 'fastify';
import { Readable } from 'node:stream';

/** Below the 30 to 60 seconds after which proxies drop a quiet connection. */
const KEEP_ALIVE_MS = 15_000;

export type ServerEvent = [name: string, data: unknown];

/** Sends server-sent events. They are pulled only as fast as the caller reads, so a slow one piles nothing up. */
export function sendEvents(reply: FastifyReply, events: AsyncIterable<ServerEvent>): void {
  async function* lines(): AsyncGenerator<string> {
    yield ': open\n\n';
    const keepAlive = setInterval(() => reply.raw.write(': keep-alive\n\n'), KEEP_ALIVE_MS);
    try {
      for await (const [name, data] of events) yield `event: ${name}\ndata: ${JSON.stringify(data)}\n\n`;
    } finally {
      clearInterval(keepAlive);
    }
  }
  void reply
    .headers({ 'content-type': 'text/event-stream', 'cache-control': 'no-store', 'x-accel-buffering': 'no' })
    .send(Readable.from(lines(), { highWaterMark: 1 }));
}

import type { Server } from 'node:http';
import type { BraidWorker } from '../../workers/worker.js';

/** Tells how long the server has had no request open and no task at work. */
export function idleClock(api: Server, worker: BraidWorker | undefined): { touch(): void; idleMs(): number } {
  let open = 0;
  let usedAt = Date.now();
  const touch = (): void => {
    usedAt = Date.now();
  };
  api.on('request', (_request, response) => {
    open++;
    response.once('close', () => {
      open--;
      touch();
    });
  });
  return { touch, idleMs: () => (open > 0 ? 0 : Math.min(Date.now() - usedAt, worker?.idleMs() ?? Infinity)) };
}

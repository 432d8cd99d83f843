import type { Server } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { BraidWorker } from '../../workers/worker.js';

/** A task that ended this lately is likely to be followed by another. */
const QUIET_MS = 500;

/** Tells whether anything is using a server: a command, a request or a task. */
export class Usage {
  private commands = 0;
  private requests = 0;
  private usedAt = Date.now();

  constructor(
    api: Server,
    private readonly worker: BraidWorker | undefined,
  ) {
    api.on('request', (_request, response) => this.countUntilClosed('requests', response));
  }

  countUntilClosed(kind: 'commands' | 'requests', user: NodeJS.EventEmitter): void {
    this[kind]++;
    user.once('close', () => {
      this[kind]--;
      this.usedAt = Date.now();
    });
  }

  idleMs(): number {
    return this.commands + this.requests > 0
      ? 0
      : Math.min(Date.now() - this.usedAt, this.worker?.idleMs() ?? Infinity);
  }

  /** Gives whatever has just ended a moment to count as over. */
  async isFree(): Promise<boolean> {
    if (this.idleMs() < QUIET_MS) await sleep(2 * QUIET_MS);
    return this.idleMs() >= QUIET_MS;
  }
}

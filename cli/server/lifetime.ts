import { messageOf } from '../../src/values/errors.js';
import type { Log } from '../../src/engine/effect.js';
import { EXIT } from '../exit-codes.js';

/** Longer than the time that a worker gives its calls in flight, and within the 30 s that Kubernetes allows. */
const SHUTDOWN_LIMIT_MS = 25_000;

/** The life of a server process: it ends on a signal, on request or on a fault, and closes its parts in reverse order. */
export class Lifetime {
  private readonly closers: (() => unknown)[] = [];
  private readonly ending = new AbortController();
  private fault?: unknown;
  private signalledAt = 0;

  constructor(private readonly log: Log) {}

  get isEnding(): boolean {
    return this.ending.signal.aborted;
  }

  onEnd(close: () => unknown): void {
    this.closers.push(close);
  }

  end(): void {
    this.ending.abort();
  }

  fail(error: unknown): void {
    if (!this.isEnding) this.fault = error;
    this.end();
  }

  /** Runs `start`, and resolves when the server has ended and all that it started is closed. */
  async run(start: () => Promise<void>): Promise<void> {
    const ended = new Promise((resolve) => this.ending.signal.addEventListener('abort', resolve));
    await start().catch((error: unknown) => this.fail(error));
    // Until here a signal ends the process at once: nothing is in flight yet, and an install can take minutes.
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => this.onSignal(signal));
    await ended;
    setTimeout(() => this.abandon('Shutting down took too long'), SHUTDOWN_LIMIT_MS).unref();
    for (const close of this.closers.toReversed()) {
      try {
        await close();
      } catch (error) {
        this.log.warn({ error: messageOf(error) }, 'A part did not shut down cleanly');
      }
    }
    if (this.fault !== undefined) throw this.fault;
  }

  /** Ends the process now. Runs lose nothing by it: the calls in flight are made again. */
  abandon(why: string): never {
    this.log.error({}, `${why}; exiting now`);
    process.exit(EXIT.notCompleted);
  }

  private onSignal(signal: string): void {
    if (!this.isEnding) {
      this.signalledAt = Date.now();
      this.log.info({ signal }, 'Shutting down when the calls in flight have finished');
      this.end();
      // npm passes on the Ctrl-C that the terminal has already sent, which is not a second one.
    } else if (signal === 'SIGINT' && Date.now() - this.signalledAt > 500) this.abandon('Interrupted again');
  }
}

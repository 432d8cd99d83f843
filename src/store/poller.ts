import type { Log } from '../engine/effect.js';
import { messageOf } from '../values/errors.js';

const PAUSE_MS = 500;
const PAUSE_AFTER_FAILURE_MS = 2000;

/** Repeats a job in the background. It does not keep the process alive. */
export class Poller {
  isStopped = false;
  private timer?: NodeJS.Timeout;
  private pass?: Promise<void>;

  /** `job` resolves to true when more work is waiting. `failure` is what the log says when it rejects. */
  constructor(
    private readonly job: () => Promise<boolean>,
    private readonly failure: string,
    private readonly log?: Log,
  ) {}

  start(afterMs = 0): void {
    if (!this.isStopped) this.timer = setTimeout(() => void (this.pass = this.runOnce()), afterMs).unref();
  }

  private async runOnce(): Promise<void> {
    try {
      this.start((await this.job()) ? 0 : PAUSE_MS);
    } catch (error) {
      this.log?.warn({ error: messageOf(error) }, this.failure);
      this.start(PAUSE_AFTER_FAILURE_MS);
    }
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    clearTimeout(this.timer);
    await this.pass;
  }
}

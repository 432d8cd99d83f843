import { defaultGrpcRetryOptions, makeGrpcRetryInterceptor } from '@temporalio/client';
import { setTimeout as sleep } from 'node:timers/promises';

// The SDK sleeps out a pause between retries even past the deadline, so its pauses of 5 seconds are cut to one.
const { delayFunction, retryableDecider } = defaultGrpcRetryOptions({ maxIntervalMs: () => 1000, maxAttempts: 25 });

/** The SDK's retries, which can be stopped. A retry on a closed connection throws from a timer, and ends the process. */
export class GrpcRetries {
  private isStopped = false;
  private lastRetryAt = 0;

  readonly interceptor = makeGrpcRetryInterceptor({
    retryableDecider: (attempt, status) => !this.isStopped && retryableDecider(attempt, status),
    delayFunction: (attempt, status) => {
      const ms = delayFunction(attempt, status);
      this.lastRetryAt = Math.max(this.lastRetryAt, Date.now() + ms);
      return ms;
    },
  });

  /** Resolves once no retry is waiting. */
  async stop(): Promise<void> {
    this.isStopped = true;
    await sleep(Math.max(0, this.lastRetryAt - Date.now() + 50));
  }
}

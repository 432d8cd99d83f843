import { CancellationScope, sleep } from '@temporalio/workflow';
import type { Stop } from '../../engine/stop.js';

/** With payloads of at most 8 KiB, this keeps a workflow task under the 4 MiB at which Temporal terminates the run. */
const COMMANDS_PER_TASK = 150;

export const EVENTS = { localActivity: 1, signal: 4, timer: 5, activity: 6, child: 9 } as const;
type Kind = keyof typeof EVENTS;

/**
 * Sends Temporal commands a bounded number at a time, and counts the history events that they make. The server's own
 * count is not used, because it varies with the timing of local activities.
 */
export class Commands {
  events = 0;
  private unsent = 0;
  private flush: Promise<void> | undefined;

  constructor(private readonly shield: CancellationScope) {}

  /** Rejects as Temporal does. A command with no `stop` cannot be cancelled. */
  async send<Result>(kind: Kind, stop: Stop | undefined, command: () => Promise<Result>): Promise<Result> {
    while (this.unsent >= COMMANDS_PER_TASK) await this.flushed();
    this.unsent++;
    this.events += EVENTS[kind];
    const scope = stop ? new CancellationScope({ cancellable: true, parent: this.shield }) : this.shield;
    const pending = scope.run(command);
    const unlisten = stop?.onStop(() => scope.cancel());
    try {
      const result = await pending;
      // An answer from the server begins a new workflow task.
      if (kind !== 'localActivity') this.unsent = 0;
      return result;
    } finally {
      unlisten?.();
    }
  }

  private flushed(): Promise<void> {
    this.flush ??= this.shield.run(async () => {
      this.events += EVENTS.timer;
      await sleep(1);
      this.unsent = 0;
      this.flush = undefined;
    });
    return this.flush;
  }
}

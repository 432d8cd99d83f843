import type { Log } from '../engine/effect.js';
import type { Observer, StallReason } from './observer.js';

const ADVICE: Record<StallReason, string> = {
  replay_mismatch: 'A run is stalled: this code does not replay it as it ran. It goes on once the right code is back',
  newer_engine: 'A run is stalled on this worker. It goes on at a worker with a newer Braid',
};

/** Says that this worker will not take a run further. The run is neither failed nor undone. */
export type ReportStall = (runId: string, reason: StallReason, detail: string) => void;

export function stallReporter(log: Log, observer?: Observer): ReportStall {
  return (runId, reason, detail) => {
    log.error({ run_id: runId, reason, detail }, ADVICE[reason]);
    observer?.runStalled?.(reason);
  };
}

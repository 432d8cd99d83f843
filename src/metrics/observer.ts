import type { RunStatus } from '../engine/run.js';

export type StallReason = 'replay_mismatch' | 'newer_engine';

/** Told what a process does, for metrics. It is called on hot paths, so it must be quick and must not throw. */
export interface Observer {
  runEnded(workflow: string, status: RunStatus, durationMs: number): void;
  runStalled?(reason: StallReason): void;
  attemptEnded(node: string, outcome: 'success' | 'failure' | 'stopped', durationMs: number): void;
  /** `route` is the pattern that matched, if one did. */
  requestServed(method: string, route: string | undefined, status: number, durationMs: number): void;
}

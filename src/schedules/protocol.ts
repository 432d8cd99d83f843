// What the schedule workflows and the code around them agree on. Open workflows depend on these names.
import { defineSignal } from '@temporalio/workflow';
import type { RunStart } from '../engine/run.js';
import type { Ending } from './record.js';

export const FIRING_WORKFLOW = 'braidFiring';
export const EXECUTION_WORKFLOW = 'braidExecution';
export const SYNC_WORKFLOW = 'braidScheduleSync';

export const syncWorkflowId = (uid: string): string => `schedule-sync-${uid}`;

/** Sent once a change has committed. Braid 0.1.0 also sent it beforehand, with a token and `settled: false`. */
export const changeSignal = defineSignal<[{ token: string; settled: boolean }]>('change');

export type Beginning = { start: RunStart; maxRetries: number } | { outcome: Ending };

/** Each of these activities may be repeated after a crash. */
export interface ScheduleActivities {
  syncSchedule(uid: string): Promise<void>;
  fireSchedule(uid: string, now: number): Promise<void>;
  beginExecution(id: number): Promise<Beginning>;
  /** Resolves to `null` if the run should not be retried after all. */
  beginRetry(id: number, failedRunId: string, count: number): Promise<RunStart | null>;
  finishExecution(id: number, ending: Ending): Promise<void>;
}

export const CANCELLED: Ending = {
  state: 'cancelled',
  error: { code: 'CANCELLED', message: 'The execution was cancelled.' },
};

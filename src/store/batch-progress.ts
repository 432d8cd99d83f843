// The rules by which a batch's lanes get their items. Pure: the store keeps the state and holds the lock.
import { addCost, type Cost } from '../engine/cost.js';
import type { BatchCounts } from '../engine/run.js';
import type { ItemResult } from '../engine/services.js';

/** A lane that missed its turn by more than this gets a new one, so that downtime is not followed by a burst. */
const TURN_KEEPS_MS = 1500;

export interface Progress {
  total: number;
  succeeded: number;
  failed: number;
  skipped: number;
  unclaimed: number;
  /** Every item before this position is claimed or reused. */
  next: number;
  concurrency: number;
  failureLimit?: number;
  /** The least time between two starts. */
  gapMs: number;
  nextStartAt: number;
  /** Each busy lane's item and when it was claimed; with no position, when it may claim one. */
  lanes: Record<string, { position?: number; at: number }>;
  resultBytes: number;
  cost?: Cost;
  uncertain?: boolean;
  incomplete: boolean;
  retryable: boolean;
}

export function countsOf({ total, succeeded, failed, unclaimed }: Progress): BatchCounts {
  return { total, succeeded, failed, running: total - succeeded - failed - unclaimed };
}

function claimable({ unclaimed, failed, failureLimit = Infinity }: Progress): number {
  return failed < failureLimit ? unclaimed : 0;
}

export function lanesWithWork(progress: Progress): number {
  return Math.min(progress.concurrency, countsOf(progress).running + claimable(progress));
}

/** Returns false for a result that is already counted. */
export function countResult(progress: Progress, lane: string, result: ItemResult): boolean {
  if (progress.lanes[lane]?.position !== result.index) return false;
  delete progress.lanes[lane];
  progress[result.succeeded ? 'succeeded' : 'failed']++;
  progress.cost = addCost(progress.cost, result.cost);
  progress.uncertain ||= result.uncertain;
  progress.incomplete ||= result.incomplete;
  progress.retryable &&= result.succeeded || result.retryable;
  return true;
}

/** For a lane with no item: 0 when it may claim one now, else how long to wait; `undefined` when it is done. */
export function admit(progress: Progress, lane: string, wantsMore: boolean, now: number): number | undefined {
  const turn = progress.lanes[lane];
  delete progress.lanes[lane];
  const { running } = countsOf(progress);
  const waiting = progress.gapMs > 0 ? Object.keys(progress.lanes).length - running : 0;
  if (!wantsMore || running + waiting >= progress.concurrency || claimable(progress) <= waiting) return undefined;

  let at = turn?.at ?? 0;
  if (progress.gapMs > 0 && now - at > TURN_KEEPS_MS) {
    at = Math.max(now, progress.nextStartAt);
    progress.nextStartAt = at + progress.gapMs;
  }
  progress.lanes[lane] = { at: Math.max(at, now) };
  if (at > now) return Math.ceil(at - now);
  progress.unclaimed--;
  return 0;
}

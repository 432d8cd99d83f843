// The rules by which a batch's lanes get their items. Pure: the store keeps the state and holds the lock.
import { addCost, type Cost } from '../engine/cost.js';
import type { BatchCounts } from '../engine/run.js';
import type { ItemResult } from '../engine/services.js';

/** A lane that missed its turn by more than this gets a new one, so that downtime is not followed by a burst. */
const START_KEPT_MS = 1500;

export interface Lane {
  crew: number;
  /** Until it first asks: the full crew that gave it up. */
  from?: number;
  position?: number;
  /** When its item was claimed. With no item, when it may claim one, or 0 if it has not asked yet. */
  at: number;
}

export interface BatchProgress {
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
  lastStartAt: number;
  /** A lane that is not here gets no item. */
  lanes: Record<number, Lane>;
  lanesMade: number;
  /** A full crew takes no new lane until it has continued as new. */
  crews: ('open' | 'full' | 'gone')[];
  /** The most lanes of one crew. */
  crewSize: number;
  resultBytes: number;
  cost?: Cost;
  uncertain?: boolean;
  incomplete: boolean;
  retryable: boolean;
}

export function countsOf({ total, succeeded, failed, unclaimed }: BatchProgress): BatchCounts {
  return { total, succeeded, failed, running: total - succeeded - failed - unclaimed };
}

export function claimable({ unclaimed, failed, failureLimit = Infinity }: BatchProgress): number {
  return failed < failureLimit ? unclaimed : 0;
}

/** No more items start. */
export function halt(progress: BatchProgress): void {
  progress.failureLimit = 0;
}

/** Returns false for a result that is already counted. */
export function countResult(progress: BatchProgress, lane: number, result: ItemResult): boolean {
  const own = progress.lanes[lane];
  if (own?.position !== result.index) return false;
  progress.lanes[lane] = { crew: own.crew, at: 0 };
  progress[result.succeeded ? 'succeeded' : 'failed']++;
  progress.cost = addCost(progress.cost, result.cost);
  progress.uncertain ||= result.uncertain;
  progress.incomplete ||= result.incomplete;
  progress.retryable &&= result.succeeded || result.retryable;
  return true;
}

/** For a lane with no item: 0 when it may claim one now, else how long to wait; `undefined` when it is done. */
export function grantStart(progress: BatchProgress, lane: number, wantsMore: boolean, now: number): number | undefined {
  const own = progress.lanes[lane];
  if (!own) return undefined;
  delete progress.lanes[lane];
  const { running } = countsOf(progress);
  const waiting = progress.gapMs > 0 ? Object.keys(progress.lanes).length - running : 0;
  if (!wantsMore || running + waiting >= progress.concurrency || claimable(progress) <= waiting) return undefined;

  let { at } = own;
  if (progress.gapMs > 0 && now - at > START_KEPT_MS) {
    // Or else a worker that is always late would never start anything.
    const goesNow = at > 0 && now - progress.lastStartAt >= progress.gapMs;
    at = goesNow ? now : Math.max(now, progress.nextStartAt);
    progress.nextStartAt = Math.max(progress.nextStartAt, at + progress.gapMs);
  }
  progress.lanes[lane] = { crew: own.crew, at: Math.max(at, now) };
  if (at > now) return Math.ceil(at - now);
  progress.unclaimed--;
  progress.lastStartAt = now;
  return 0;
}

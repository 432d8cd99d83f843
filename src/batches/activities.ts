import { crewId } from '../engine/ids.js';
import type { BatchServices, LaneReply } from '../engine/services.js';
import type { Core } from '../runs/core.js';
import type { BatchStore } from './store/store.js';
import { LOST_OUTPUTS } from './unfinished.js';

export function batchActivities({ store: { batches }, temporal }: Core<{ batches: BatchStore }>): BatchServices {
  /** Resolves to false if one of the crews is not running. */
  const wakeCrews = async (batch: string, crews: number[]): Promise<boolean> =>
    (await Promise.all(crews.map((crew) => temporal.wake(crewId(batch, crew), batch)))).every(Boolean);

  return {
    openBatch: (spec, items) => batches.open(spec, items),
    // The store refuses only a request with an outdated lease, and these requests carry no lease.
    advanceLane: (turn) => batches.advance(turn) as Promise<LaneReply>,
    async musterLanes(batch, crew, isFull) {
      const { toWake, ...roster } = await batches.musterLanes(batch, crew, isFull);
      // A crew that is not running must be started, or has ended. The batch's task handles both.
      if (!(await wakeCrews(batch, toWake))) await temporal.wake(await batches.waiterOf(batch), batch);
      return roster;
    },
    musterOwnLanes: (batch, most) => batches.musterOwnLanes(batch, most),
    async musterCrews(batch, ended, wantsMore) {
      const { toWake, ...roster } = await batches.musterCrews(batch, ended, wantsMore, LOST_OUTPUTS);
      await wakeCrews(batch, toWake);
      return roster;
    },
    closeBatch: (batch, unstarted) => batches.close(batch, unstarted),
    batchCounts: (runId) => batches.countsOfRun(runId),
  };
}

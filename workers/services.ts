import type { Core } from '../src/runs/core.js';
import { BraidError, toErrorInfo } from '../src/values/errors.js';
import { crewId } from '../src/engine/ids.js';
import type { LaneOrder, Services } from '../src/engine/services.js';
import { LOST_OUTPUTS } from '../src/batches/unfinished.js';

/** What runs ask of the store: local activities for a standard run, and plain calls for an express one. */
export function servicesOver({ store, temporal, records, catalog, log, options }: Core): Services {
  /** Resolves to false if one of them is not running. */
  const wakeCrews = async (batch: string, crews: number[]): Promise<boolean> =>
    (await Promise.all(crews.map((crew) => temporal.wake(crewId(batch, crew), batch)))).every(Boolean);

  return {
    async openPredecessor(request) {
      const earlier = await store.runs.earlierThan(request);
      return earlier && (await records.settled(earlier)).status === 'running' ? earlier.id : null;
    },
    openRun: (request, program) => records.open({ request, program }),
    async closeRun(id, record) {
      const workflow = await store.runs.close(id, record);
      if (workflow !== undefined) options.observer?.runEnded(workflow, record.status, record.durationMs ?? 0);
      log.debug({ run_id: id, status: record.status, task: record.error?.task }, 'The run ended');
    },
    closedRecord: (id) => store.runs.record(id),
    async recoverRecord(id) {
      const head = await store.runs.head(id);
      return head ? records.recover(head) : null;
    },
    async pin(target, from) {
      try {
        return { program: await catalog.pin(target, from) };
      } catch (error) {
        if (error instanceof BraidError && error.kind !== 'unavailable') return { error: toErrorInfo(error) };
        throw error;
      }
    },
    openBatch: (spec, items) => store.batches.open(spec, items),
    // Only a lane with a lease can be turned away.
    advanceLane: (turn) => store.batches.advance(turn) as Promise<LaneOrder>,
    async musterLanes(batch, crew, isFull) {
      const { toWake, ...roster } = await store.batches.musterLanes(batch, crew, isFull);
      // A crew that is not there must be started, or has ended. The batch's task sees to both.
      if (!(await wakeCrews(batch, toWake))) await temporal.wake(await store.batches.waiterOf(batch), batch);
      return roster;
    },
    async musterCrews(batch, ended, wantsMore) {
      const { toWake, ...roster } = await store.batches.musterCrews(batch, ended, wantsMore, LOST_OUTPUTS);
      await wakeCrews(batch, toWake);
      return roster;
    },
    closeBatch: (batch, unstarted) => store.batches.close(batch, unstarted),
    batchCounts: (runId) => store.batches.countsOfRun(runId),
    pollWait: (wait, change) => store.waits.poll(wait, change),
  };
}

import type { RunServices } from '../engine/services.js';
import { BraidError, toErrorInfo } from '../values/errors.js';
import type { Core } from './core.js';

export function runActivities({ store, recovery, catalog, log, options }: Core): RunServices {
  return {
    async openPredecessor(request) {
      const earlier = await store.runs.earlierThan(request);
      return earlier && (await recovery.settled(earlier)).status === 'running' ? earlier.id : null;
    },
    openRun: (request, program) => recovery.open({ request, program }),
    async closeRun(id, record) {
      const workflow = await store.runs.close(id, record);
      if (workflow !== undefined) options.observer?.runEnded(workflow, record.status, record.durationMs ?? 0);
      log.debug({ run_id: id, status: record.status, task: record.error?.task }, 'The run ended');
    },
    closedRecord: (id) => store.runs.record(id),
    async recoverRecord(id) {
      const head = await store.runs.head(id);
      return head ? recovery.recover(head) : null;
    },
    async pin(target, from) {
      try {
        return { program: await catalog.pin(target, from) };
      } catch (error) {
        if (error instanceof BraidError && error.kind !== 'unavailable') return { error: toErrorInfo(error) };
        throw error;
      }
    },
  };
}

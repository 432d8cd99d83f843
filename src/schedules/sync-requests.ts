import { randomUUID } from 'node:crypto';
import type { TemporalLink } from '../temporal/link.js';
import { BraidError, messageOf } from '../values/errors.js';
import { changeSignal, COMMIT_WITHIN_MS, SYNC_WORKFLOW } from './protocol.js';

/** With no worker up, the sync cannot finish. The change is safe all the same, so its caller need not wait long. */
const SYNC_PATIENCE_MS = 2000;

const syncId = (uid: string): string => `schedule-sync-${uid}`;

/** Durably asks that Temporal be brought in line with the store. */
export async function requestSync(
  temporal: TemporalLink,
  uid: string,
  change = { token: '', settled: true },
): Promise<void> {
  await temporal.call((client) =>
    client.workflow.signalWithStart(SYNC_WORKFLOW, {
      workflowId: syncId(uid),
      taskQueue: temporal.taskQueue,
      args: [uid],
      signal: changeSignal,
      signalArgs: [change],
    }),
  );
}

/**
 * Commits a change to a schedule, having first told Temporal to expect one. If this process dies at any point,
 * the sync workflow still finds whatever reached the store. `commit` must call `checkTime` while it holds the lock.
 */
export async function withSync<Result>(
  temporal: TemporalLink,
  uid: string,
  commit: (checkTime: () => void) => Promise<Result>,
): Promise<Result> {
  const token = randomUUID();
  const deadline = Date.now() + COMMIT_WITHIN_MS;
  const unavailable = (code: string, cause: string): BraidError =>
    new BraidError(code, `${cause} Nothing was changed. Try again.`, { kind: 'unavailable' });
  await requestSync(temporal, uid, { token, settled: false }).catch((error: unknown) => {
    throw unavailable('TEMPORAL_UNAVAILABLE', messageOf(error));
  });
  try {
    return await commit(() => {
      if (Date.now() > deadline) throw unavailable('STORE_UNAVAILABLE', 'The store was busy for too long.');
    });
  } finally {
    // These only save time: unprompted, the sync workflow looks again by itself.
    await requestSync(temporal, uid, { token, settled: true })
      .then(() => temporal.call((client) => client.workflow.result(syncId(uid)), SYNC_PATIENCE_MS))
      .catch(() => undefined);
  }
}

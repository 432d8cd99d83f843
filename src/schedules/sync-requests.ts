import { randomUUID } from 'node:crypto';
import { BraidError, messageOf } from '../definition/errors.js';
import type { ScheduleContext } from './context.js';
import { changeSignal, COMMIT_WITHIN_MS, SYNC_WORKFLOW } from './protocol.js';

const SIGNAL_DEADLINE_MS = 4000;
/** With no worker up, the sync cannot finish. The change is safe all the same, so its caller need not wait long. */
const SYNC_PATIENCE_MS = 2000;

type Temporal = Pick<ScheduleContext, 'client' | 'taskQueue'>;

const syncId = (uid: string): string => `schedule-sync-${uid}`;

/** Durably asks that Temporal be brought in line with the store. */
export async function requestSync(
  { client, taskQueue }: Temporal,
  uid: string,
  change = { token: '', settled: true },
): Promise<void> {
  await client.withDeadline(Date.now() + SIGNAL_DEADLINE_MS, () =>
    client.workflow.signalWithStart(SYNC_WORKFLOW, {
      workflowId: syncId(uid),
      taskQueue,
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
  temporal: Temporal,
  uid: string,
  commit: (checkTime: () => void) => Promise<Result>,
): Promise<Result> {
  const { client } = temporal;
  const token = randomUUID();
  const deadline = Date.now() + COMMIT_WITHIN_MS;
  const unavailable = (code: string, cause: string): BraidError =>
    new BraidError(code, `Nothing was changed, because ${cause}. Try again.`, { kind: 'unavailable' });
  await requestSync(temporal, uid, { token, settled: false }).catch((error: unknown) => {
    throw unavailable('TEMPORAL_UNAVAILABLE', `Temporal did not answer (${messageOf(error)})`);
  });
  try {
    return await commit(() => {
      if (Date.now() > deadline) throw unavailable('STORE_UNAVAILABLE', 'the store was busy for too long');
    });
  } finally {
    // These only save time: unprompted, the sync workflow looks again by itself.
    await requestSync(temporal, uid, { token, settled: true })
      .then(() => client.withDeadline(Date.now() + SYNC_PATIENCE_MS, () => client.workflow.result(syncId(uid))))
      .catch(() => undefined);
  }
}

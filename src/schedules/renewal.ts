// Replaces the Temporal Schedules that have missed more times than Temporal can catch up with.
import type { ScheduleContext } from './context.js';
import { isFarBehind, unmirror } from './mirror.js';
import type { Schedule } from './record.js';
import { requestSync } from './sync-requests.js';

async function resync({ store, temporal }: ScheduleContext, { id, uid }: Schedule): Promise<void> {
  await store.locked(async (locked) => {
    const current = await locked.find({ id });
    if (current) await locked.change(current, { revision: current.revision + 1 });
  });
  await requestSync(temporal, uid);
}

/** Runs before a worker serves any firing, which would hide how far behind they are. After a crash, the next start does it again. */
export async function renewAtStart(context: ScheduleContext): Promise<void> {
  for await (const schedule of context.store.allActive()) {
    if (!isFarBehind(schedule)) continue;
    await unmirror(context, schedule);
    await resync(context, schedule);
  }
}

/**
 * For a worker that outlived the downtime, as on a laptop that slept. Only the sync removes anything here, so a crash
 * loses no schedule. One that a late firing hides falls behind again, and a later call finds it.
 */
export async function renewWhileServing(context: ScheduleContext): Promise<void> {
  for await (const schedule of context.store.allActive()) {
    if (isFarBehind(schedule)) await resync(context, schedule);
  }
}

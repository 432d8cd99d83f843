// Recreates the Temporal Schedules that have missed more times than Temporal can catch up on.
import type { ScheduleContext } from './context.js';
import { isFarBehind, unmirror } from './mirror.js';
import type { Schedule } from './record.js';

function resync({ store }: ScheduleContext, { id }: Schedule): Promise<void> {
  return store.locked(async (locked) => {
    const current = await locked.find({ id });
    if (current) await locked.revise(current);
  });
}

/** Runs before the worker serves a firing, which would hide a schedule's lag. After a crash it simply runs again. */
export async function renewAtStart(context: ScheduleContext): Promise<void> {
  for await (const schedule of context.store.all({ state: 'active' })) {
    if (!isFarBehind(schedule)) continue;
    await unmirror(context, schedule);
    await resync(context, schedule);
  }
}

/**
 * Renews schedules for a worker that outlived the downtime, as on a laptop that slept. Only the sync removes anything,
 * so a crash loses no schedule. A late firing can hide a schedule's lag, but the next sweep will catch it.
 */
export async function renewWhileServing(context: ScheduleContext): Promise<void> {
  for await (const schedule of context.store.all({ state: 'active' })) {
    if (isFarBehind(schedule)) await resync(context, schedule);
  }
}

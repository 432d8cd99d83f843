// Makes Temporal Schedules anew: after a move, or when they have missed more times than Temporal can catch up with.
import type { ScheduleContext } from './context.js';
import { isFarBehind, unmirror } from './mirror.js';
import type { Schedule } from './record.js';
import type { ScheduleStore } from './store/schedules.js';

function resync({ store }: ScheduleContext, { id }: Schedule): Promise<void> {
  return store.locked(async (locked) => {
    const current = await locked.find({ id });
    if (current) await locked.revise(current);
  });
}

/** For a store that has moved to another namespace or task queue. */
export async function renewAll(locked: ScheduleStore): Promise<void> {
  for await (const schedule of locked.allIn('active', 'paused')) await locked.revise(schedule);
}

/** Runs before a worker serves any firing, which would hide how far behind they are. After a crash, the next start does it again. */
export async function renewAtStart(context: ScheduleContext): Promise<void> {
  for await (const schedule of context.store.allIn('active')) {
    if (!isFarBehind(schedule)) continue;
    await unmirror(context, schedule);
    await resync(context, schedule);
  }
}

/**
 * For a worker that outlived the downtime, as on a laptop that slept. Only the sync removes anything here, so a crash
 * loses no schedule. A late firing can make a stalled schedule look healthy. The next sweep will catch it.
 */
export async function renewWhileServing(context: ScheduleContext): Promise<void> {
  for await (const schedule of context.store.allIn('active')) {
    if (isFarBehind(schedule)) await resync(context, schedule);
  }
}

import type { ScheduleContext } from './context.js';
import { hasOpenExecutions } from './ledger.js';
import { isFarBehind, mirror, unmirror, ZONE_RULES } from './mirror.js';
import { Supervisor } from './supervisor.js';
import { requestSync } from './sync-requests.js';
import { nextTime } from './timing/preview.js';

/** How far Temporal's clock may be ahead of this machine's. */
const CLOCK_SKEW_MS = 10_000;

/** Brings Temporal in line with the store's record of one schedule. */
export async function syncSchedule(context: ScheduleContext, uid: string): Promise<void> {
  const { store } = context;
  const supervisor = new Supervisor(context);
  // Read under the lock, so that a change which is committing now is waited for.
  const schedule = await store.locked((locked) => locked.find({ uid }));
  if (!schedule) return;
  const { id: scheduleId, revision } = schedule;
  await supervisor.dispatch({ scheduleId });
  if (schedule.syncedRevision === revision) return;

  const temporalNext = await mirror(context, schedule);
  const due = schedule.state === 'active' ? nextTime(schedule.settings.timing, schedule.servedUntil) : undefined;
  if (due !== undefined && due < temporalNext && due < Date.now() + CLOCK_SKEW_MS) {
    await supervisor.fire(uid, Math.max(due, Date.now()));
  }
  await supervisor.check({ scheduleId }, 0);

  const isCurrent = await store.locked(async (locked) => {
    const current = await locked.find({ uid });
    if (!current) return true;
    // Even a newer sync that has finished may have been overwritten by this one.
    const syncedRevision = current.revision === revision ? revision : 0;
    await locked.change(current, { syncedRevision, zoneRules: ZONE_RULES });
    const isGone =
      current.state === 'deleted' && current.temporalId === null && !(await hasOpenExecutions(locked, current));
    if (isGone) await locked.remove(current);
    return isGone || syncedRevision > 0;
  });
  if (!isCurrent) await syncSchedule(context, uid);
}

/**
 * Renews the Temporal Schedules that have missed more times than Temporal can catch up with. It must run before
 * a worker serves any firing, which would hide how far behind they are. After a crash, the next start does it again.
 */
export async function renewFarBehind(context: ScheduleContext): Promise<void> {
  for await (const schedule of context.store.allActive()) {
    if (!isFarBehind(schedule)) continue;
    await unmirror(context, schedule);
    await context.store.locked(async (locked) => {
      const current = await locked.find({ id: schedule.id });
      if (current) await locked.change(current, { revision: current.revision + 1 });
    });
    await requestSync(context, schedule.uid);
  }
}

import type { Host } from '../engine/host.js';
import type { Roster } from '../engine/services.js';
import { CANCELLED, Stop } from '../engine/stop.js';

export interface Team {
  /** Called at the start, and again whenever a member ends or the batch's signal arrives. */
  roster(ended: number[]): Promise<Pick<Roster, 'members' | 'isOver'>>;
  run(member: number): Promise<void>;
}

/** Runs each member of the roster once. Returns when all have ended and the store will add no more. */
export async function supervise(host: Pick<Host, 'woken'>, batch: string, stop: Stop, team: Team): Promise<void> {
  const started = new Set<number>();
  const ended: number[] = [];
  let live = 0;
  let nudge = (): void => undefined;

  const start = async (member: number): Promise<void> => {
    started.add(member);
    live++;
    await team.run(member);
    live--;
    ended.push(member);
    nudge();
  };
  const over = new Stop();
  over.onStop(stop.onStop(() => nudge()));
  void (async () => {
    while ((await host.woken(batch, over)) !== undefined) nudge();
  })();

  for (;;) {
    const nudged = new Promise<void>((resolve) => (nudge = resolve));
    const { members, isOver } = await team.roster(ended.splice(0));
    for (const member of members) if (!stop.reason && !started.has(member)) void start(member);
    if (live === 0 && ended.length === 0 && (isOver || stop.reason)) return over.trigger(CANCELLED);
    await nudged;
  }
}

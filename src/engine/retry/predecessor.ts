// What a run takes over from the run that it continues.
import type { Host } from '../host.js';
import type { Decisions, RunRecord, RunRequest } from '../run.js';
import type { Stop } from '../stop.js';
import { applyDecisions } from './decisions.js';

const PAUSE_MS = { least: 250, most: 3_600_000 };

/**
 * Waits for the run that a child continues to end. That run can still be open if it is being cancelled, was detached,
 * or is a retry of the child alone. Resolves to its id if the wait is stopped first.
 */
export async function awaitPredecessor(host: Host, request: RunRequest, stop: Stop): Promise<string | undefined> {
  for (const began = host.now(); ;) {
    const open = await host.services.openPredecessor(request);
    if (open === null) return undefined;
    // Pause for a tenth of the time waited so far, so that weeks of waiting fit in a history.
    const pauseMs = Math.min(PAUSE_MS.most, Math.max(PAUSE_MS.least, (host.now() - began) / 10));
    if (!(await host.sleep(pauseMs, stop, `wait for run ${open} to end`))) return open;
  }
}

export function carryOver(record: RunRecord, earlier: RunRecord, decisions: Decisions): void {
  const started = Object.entries(earlier.tasks).filter(([, state]) => state.trace);
  if (earlier.lost) record.lost = true;
  else Object.assign(record, { first: earlier.first, carried: { ...earlier.carried, ...Object.fromEntries(started) } });
  applyDecisions(record, decisions);
}

// What a run takes over from the run that it continues.
import { own } from '../../values/json.js';
import type { Host } from '../host.js';
import type { Decisions, RunRecord, RunRequest, TaskState } from '../run.js';
import type { Stop } from '../stop.js';
import { standingOf } from './standing.js';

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

function decided(state: TaskState, decision: 'rerun' | 'skip'): TaskState {
  const { status, trace, undo } = state;
  const standing = standingOf(state);
  if (decision === 'skip' && trace && standing === 'half undone' && status === 'success') {
    // The effect stands, so its undo counts as refused.
    const undoRefusals = (undo?.trace?.refusals ?? 0) + 1;
    return { ...state, decision: 'keep', undo: undefined, trace: { ...trace, undoRefusals } };
  }
  if (decision === 'skip')
    return status === 'success' && standing !== 'undone' ? { ...state, decision: 'keep' } : { ...state, decision };
  if (standing !== 'unknown' || !trace?.loop?.index || !trace.sentAt) return { ...state, decision };
  // A loop's earlier turns stand, so only the turn in doubt counts as refused and runs again.
  const refused = { uncertain: undefined, keyInUse: undefined, refusals: (trace.refusals ?? 0) + 1 };
  return { ...state, decision: undefined, trace: { ...trace, ...refused } };
}

function decide(record: RunRecord, id: string, decision: 'rerun' | 'skip'): void {
  const state = own(record.carried ?? {}, id) ?? { status: 'cancelled', attempts: 0 };
  record.carried = { ...record.carried, [id]: decided(state, decision) };
}

/** A decision stays with its task until the task runs, so it holds in later retries too. */
export function carryOver(record: RunRecord, earlier: RunRecord, { rerun = [], skip = [] }: Decisions): void {
  const started = Object.entries(earlier.tasks).filter(([, state]) => state.trace);
  if (earlier.lost) record.lost = true;
  else Object.assign(record, { first: earlier.first, carried: { ...earlier.carried, ...Object.fromEntries(started) } });
  for (const id of rerun) decide(record, id, 'rerun');
  for (const id of skip) decide(record, id, 'skip');
}

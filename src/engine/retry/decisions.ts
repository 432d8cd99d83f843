// What `--rerun` and `--skip` do to the tasks that a retry has carried over.
import { own } from '../../values/json.js';
import type { Decisions, RunRecord, TaskState, Trace } from '../run.js';
import { standingOf } from './standing.js';

/** A loop's other turns are not in doubt, so a decision is about this turn alone. */
function withTurnSettled(state: TaskState, how: Partial<Trace>): TaskState | undefined {
  const { trace } = state;
  if (standingOf(state) !== 'unknown' || !trace?.loop || !trace.sentAt || state.decision) return undefined;
  return { ...state, trace: { ...trace, uncertain: undefined, keyInUse: undefined, ...how } };
}

function rerun(state: TaskState): TaskState {
  return withTurnSettled(state, { refusals: (state.trace?.refusals ?? 0) + 1 }) ?? { ...state, decision: 'rerun' };
}

/** Whoever skips a task says that its effect stands. So an undo of unknown outcome counts as refused. */
function withUndoRefused(state: TaskState): TaskState {
  if (standingOf(state) !== 'half undone') return state;
  const undoRefusals = (state.undo?.trace?.refusals ?? 0) + 1;
  return { ...state, undo: undefined, trace: { ...(state.trace as Trace), undoRefusals } };
}

function skip(given: TaskState): TaskState {
  const state = withUndoRefused(given);
  if (state.status === 'success' && standingOf(state) !== 'undone') return { ...state, decision: 'keep' };
  const isAboutTurn = state === given && withTurnSettled(state, { skipsTurn: true, partial: true });
  return isAboutTurn || { ...state, decision: 'skip' };
}

/** A decision stays with its task until the task runs, so it holds in later retries too. */
export function applyDecisions(record: RunRecord, decisions: Decisions): void {
  const apply = (ids: string[] = [], decide: (state: TaskState) => TaskState): void => {
    for (const id of ids.filter((path) => !path.includes('/'))) {
      const state = own(record.carried ?? {}, id) ?? { status: 'cancelled', attempts: 0 };
      record.carried = { ...record.carried, [id]: decide(state) };
    }
  };
  apply(decisions.rerun, rerun);
  apply(decisions.skip, skip);
}

/** The decisions about the tasks of the children that one task starts. */
export function decisionsBelow({ rerun: reruns, skip: skips }: Decisions, taskId: string): Decisions {
  const below = (paths?: string[]): string[] | undefined =>
    paths?.filter((path) => path.startsWith(`${taskId}/`)).map((path) => path.slice(taskId.length + 1));
  return { rerun: below(reruns), skip: below(skips) };
}

/** The state of a task that is skipped. If it may have taken effect, it keeps its trace, so that its undo can run. */
export function skippedState(carried: TaskState): Partial<TaskState> {
  const mayStand = ['unknown', 'partial'].includes(standingOf(carried));
  return { status: 'skipped', decision: 'skip', ...(mayStand && { trace: carried.trace, kept: carried.kept }) };
}

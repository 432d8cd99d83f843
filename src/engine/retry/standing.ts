// What a task has left in the world. Retries and undos decide by the standing, not by the flags behind it.
import type { TaskState } from '../run.js';

export type Standing =
  /** The task succeeded, and its effect stands. */
  | 'succeeded'
  /** The task succeeded, but holds a batch with failed items. */
  | 'incomplete'
  /** The task did not succeed, and its last call may have taken effect. */
  | 'unknown'
  /** The task did not succeed, but some of its turns, items or tool calls took effect. */
  | 'partial'
  /** The task was refused or stopped, and had no effect. */
  | 'refused'
  /** The task's undo may have half happened. Neither keeping its result nor repeating it would be safe. */
  | 'half undone'
  /** The task was undone, or a person has asked for it to run again. */
  | 'undone';

/** An undo that was refused outright changed nothing, so the task stands as it did before. */
export function standingOf({ status, lateStatus, incomplete, trace, undo, decision }: TaskState): Standing {
  if (undo?.status === 'success' || decision === 'rerun') return 'undone';
  if (undo?.trace?.uncertain ?? undo?.childRunId ?? undo?.batch) return 'half undone';
  if ((lateStatus ?? status) === 'success') return incomplete ? 'incomplete' : 'succeeded';
  if (trace?.uncertain) return 'unknown';
  return trace?.partial ? 'partial' : 'refused';
}

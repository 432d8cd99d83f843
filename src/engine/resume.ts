// The rules of `retry`: what a task takes over from the run that this one continues.
import type { Task } from '../definition/workflow.js';
import { digest } from './ids.js';
import type { Prepared, RunState } from './run-state.js';
import type { TaskState, Trace } from './run.js';

export function fingerprintOf(task: Task, { input, secrets }: Prepared): string {
  return digest(JSON.stringify([task.uses, input, secrets]));
}

function wasUndone(earlier: TaskState): boolean {
  return earlier.undo?.status === 'success';
}

/** An undo that may have half happened. Neither keeping the task's result nor repeating it would be safe. */
export function hasUnfinishedUndo({ undo }: TaskState): boolean {
  return (
    undo !== undefined && undo.status !== 'success' && Boolean(undo.trace?.uncertain ?? undo.childRunId ?? undo.batch)
  );
}

export function canReuse(earlier: TaskState, fingerprint: string): boolean {
  const isDone = earlier.status === 'success' && !earlier.incomplete && !wasUndone(earlier);
  return isDone && earlier.trace?.fingerprint === fingerprint;
}

/** Where a task begins: afresh, or where the earlier run left it. */
export function startingPoint(
  run: RunState,
  task: Task,
  fingerprint: string,
  earlier: TaskState | undefined,
): Pick<TaskState, 'collected'> & { trace: Trace } {
  const node = run.nodes.get(task.uses);
  // A pure task needs no key, and hashing one would be most of its cost.
  const trace: Trace = { fingerprint, key: node?.kind === 'pure' ? '' : digest(`${run.request.id}\n${task.id}`) };
  if (task.repeat) trace.loop = { index: 0, last: null };
  const fresh = { trace, collected: task.repeat?.collect && [] };
  const before = earlier?.trace;
  if (!earlier || !before) return fresh;

  const isSame = before.fingerprint === fingerprint && !wasUndone(earlier);
  // Servers replay what they stored under a key, so only a call whose outcome is unknown may keep its own.
  const keepsKey = node?.kind === 'control' ? isSame || node.continuesAlways : isSame && before.uncertain;
  if (keepsKey) {
    const undone = (before.undone ?? 0) + (wasUndone(earlier) ? 1 : 0);
    Object.assign(trace, { key: before.key, continues: true, undone });
  }
  if (!isSame) return fresh;
  Object.assign(trace, { uncertain: before.uncertain, partial: before.partial, memo: before.memo });
  // A loop that holds a batch with failed items goes through all its turns again, each continuing its own.
  if (!task.repeat || earlier.status === 'success') return fresh;
  Object.assign(trace, { loop: before.loop ?? trace.loop, firstTurn: before.firstTurn });
  return { trace, collected: earlier.collected && [...earlier.collected] };
}

// The rules of `retry`: what a task takes over from the run that this one continues.
import { canonicalJson, omit } from '../../values/json.js';
import type { Task } from '../../definition/workflow.js';
import { digest } from '../ids.js';
import type { Prepared, RunState } from '../run-state.js';
import type { TaskState, Trace } from '../run.js';

export type Prints = Pick<Trace, 'fingerprint' | 'work'>;

export function printsOf(run: RunState, task: Task, { input, secrets }: Prepared): Prints {
  const node = run.nodes.get(task.uses);
  if (node?.kind === 'pure') return { fingerprint: '' };
  const shaping = node?.shapingInputs;
  const asked = omit(input, [...(task.tuningInputs ?? []), ...(shaping ?? [])]);
  const work = digest(canonicalJson([task.uses, asked, secrets.map(canonicalJson).sort()]));
  return shaping
    ? { work, fingerprint: digest(canonicalJson([work, shaping.map((name) => input[name] ?? null)])) }
    : { fingerprint: work };
}

export function wasUndone(earlier: TaskState): boolean {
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
  prints: Prints,
  earlier: TaskState | undefined,
): Pick<TaskState, 'collected'> & { trace: Trace } {
  const node = run.nodes.get(task.uses);
  // An express run that is terminated makes calls that no record shows, until word reaches it. So a task's first key
  // is the same in every run of an origin. Undos and cleanup tasks belong to one run.
  const isFirst = !earlier && !task.cleanup && Object.hasOwn(run.record.tasks, task.id);
  const seed = isFirst ? run.request.origin : run.request.id;
  // A pure task needs no key, and hashing one would be most of its cost.
  const trace: Trace = { ...prints, key: node?.kind === 'pure' ? '' : digest(`${seed}\n${task.id}`) };
  if (run.request.continues && isFirst) trace.continues = true;
  if (task.repeat) trace.loop = { index: 0, last: null };
  const fresh = { trace, collected: task.repeat?.collect && [] };
  const before = earlier?.trace;
  if (!earlier || !before) return fresh;

  const isSame = before.fingerprint === prints.fingerprint && !wasUndone(earlier);
  const isSameWork = prints.work !== undefined && before.work === prints.work && !wasUndone(earlier);
  const isHalfDone = (earlier.status !== 'success' || earlier.incomplete) && !wasUndone(earlier);
  // Servers replay what they stored under a key, so only a call whose outcome is unknown may keep its own.
  const keepsKey =
    node?.kind === 'control'
      ? isSame || isSameWork || node.continuesAlways || (node.continuesHalfDone && isHalfDone)
      : isSame && before.uncertain;
  if (keepsKey) {
    const undone = (before.undone ?? 0) + (wasUndone(earlier) ? 1 : 0);
    Object.assign(trace, { key: before.key, continues: true, undone });
  }
  if (!isSame) return fresh;
  Object.assign(trace, { uncertain: before.uncertain, partial: before.partial, memo: before.memo });
  // A loop that holds a batch with failed items goes through all its turns again, each continuing its own.
  if (!task.repeat || earlier.status === 'success') return fresh;
  Object.assign(trace, { loop: before.loop ?? trace.loop, firstTurn: before.firstTurn });
  // The turn that is taken again may have been collected already.
  return { trace, collected: earlier.collected?.slice(0, trace.loop?.index) };
}

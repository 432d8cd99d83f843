import type { Call, Task } from '../definition/workflow.js';
import { engineHas } from './engines.js';
import { walkGraph } from './graph.js';
import { standingOf } from './retry/standing.js';
import { RunState } from './run-state.js';
import type { TaskState, Trace } from './run.js';
import { Stop } from './stop.js';
import { runTask } from './task.js';

/** An undo runs as a task of its own. Only its own timeout can stop it. */
function runUndo(run: RunState, task: Task, undo: Call, subject: TaskState, label = 'undo'): Promise<void> {
  const reads = [task.id, ...(task.undoReads ?? [])];
  const { undone, undoRefusals: refusals } = subject.trace ?? {};
  const asTask: Task = {
    ...undo,
    id: `${task.id} (${label})`,
    needs: reads.map((id) => ({ task: id, need: 'terminal' })),
    join: 'all',
    onError: 'fail',
    // A second refund under the first one's key would be answered with the first one's result.
    ...(engineHas(run.request, 'spentKeys') && { spent: { undone, refusals } }),
  };
  const earlier = subject.undo;
  subject.undo = { status: 'pending', attempts: 0, trace: earlier?.trace };
  return runTask(run, asTask, subject.undo, new Stop(), earlier);
}

function undoScopeOf(run: RunState, task: Task): Trace['undoScope'] {
  const others = (task.undoReads ?? []).filter((id) => id !== task.id);
  const read = others.map((id) => [id, { ...run.state(id), trace: undefined, undo: undefined }] as const);
  return { status: run.record.status, tasks: Object.fromEntries(read) };
}

/** Undoes each task after all that depend on it. Returns a sentence for each undo that failed. */
export async function undoAll(run: RunState, tasks: Task[]): Promise<string[]> {
  if (!tasks.some((task) => task.undo)) return [];
  const dependents = new Map(tasks.map(({ id }) => [id, [] as string[]]));
  for (const task of tasks) for (const need of task.needs) dependents.get(need.task)?.push(task.id);

  const failures: string[] = [];
  await walkGraph(
    tasks,
    (task) => dependents.get(task.id) ?? [],
    async (task) => {
      const state = run.state(task.id);
      // What overtook a write may be that write's own echo, and a retry would then go on without the write.
      if (!task.undo || state.kept || state.lateStatus || standingOf(state) === 'refused') return;
      const trace = state.trace as Trace;
      trace.undoScope = undoScopeOf(run, task);
      await runUndo(run, task, task.undo, state);
      if (standingOf(state) !== 'half undone') trace.undoScope = undefined;
      if (state.undo?.error) failures.push(`The undo of "${task.id}" failed: ${state.undo.error.message}`);
    },
  );
  return failures;
}

/** Repeats an earlier run's undo. The undo reads the tasks as that run left them. */
export async function finishUndo(run: RunState, task: Task, earlier: TaskState): Promise<void> {
  if (!task.undo) return;
  const scope = earlier.trace?.undoScope;
  const then = new RunState(run.host, run.nodes, run, {
    ...run.record,
    ...scope,
    tasks: { ...run.record.tasks, ...scope?.tasks, [task.id]: earlier },
  });
  then.inputs = run.inputs;
  // The label differs from "undo", since this run may later undo the task too.
  await runUndo(then, task, task.undo, earlier, 'earlier undo');
}

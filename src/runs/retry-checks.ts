// The reasons for which a retry is refused before it starts.
import { rootOf } from '../definition/pins.js';
import type { Program, Workflow } from '../definition/workflow.js';
import { howToDecide } from '../engine/retry/advice.js';
import { decisionsBelow } from '../engine/retry/decisions.js';
import { forgottenKey, mayBeForgotten, OUTCOME_UNKNOWN } from '../engine/retry/forgotten-keys.js';
import { carryOver } from '../engine/retry/predecessor.js';
import { standingOf } from '../engine/retry/standing.js';
import { isIncomplete, type Decisions, type RunRecord } from '../engine/run.js';
import { CALLING_NODES } from '../nodes/subflow/nesting.js';
import { BraidError } from '../values/errors.js';
import { own } from '../values/json.js';
import { suggest } from '../values/nearest.js';
import { LOST } from './records.js';
import type { RunStore } from './store.js';

export function conflict(code: string, message: string): BraidError {
  return new BraidError(code, message, { kind: 'conflict' });
}

/** Which child a task calls is known only as it runs, so a path may go on with a task of any workflow that is pinned. */
function checkPath(program: Program, path: string): void {
  const { name, tasks } = rootOf(program).workflow;
  const others = Object.entries(program.workflows).flatMap(([key, { workflow }]) =>
    key === program.root ? [] : workflow.tasks,
  );
  const callers = tasks.filter(({ uses }) => CALLING_NODES.has(uses));
  const [first, ...rest] = path.split('/');
  const isInner = (id: string): boolean => others.length === 0 || others.some((task) => task.id === id);
  if ((rest.length === 0 ? tasks : callers).some(({ id }) => id === first) && rest.every(isInner)) return;
  const paths = callers.slice(0, 10).flatMap((caller) => others.map(({ id }) => `${caller.id}/${id}`));
  const known = [...tasks.map(({ id }) => id), ...paths];
  throw new BraidError('TASK_NOT_FOUND', `"${name}" has no task "${path}".${suggest(path, known)}`);
}

export function checkDecisions(program: Program, { rerun = [], skip = [] }: Decisions): void {
  for (const path of [...rerun, ...skip]) checkPath(program, path);
  const twice = rerun.find((id) => skip.includes(id));
  if (twice !== undefined) throw new BraidError('INVALID_INPUT', `"${twice}" cannot be both run again and skipped.`);
}

export function checkHasWorkLeft(id: string, record: RunRecord, { rerun = [] }: Decisions): void {
  if (record.lost) throw conflict('RETRY_IMPOSSIBLE', `Run ${id} cannot be retried. ${LOST.message}`);
  const hasFailure = isIncomplete(record) || Object.values(record.tasks).some((task) => task.status === 'failure');
  if (record.status === 'completed' && !hasFailure && rerun.length === 0)
    throw conflict('NOTHING_TO_RETRY', `Run ${id} completed, and nothing in it failed.`);
}

interface Retried {
  id: string;
  record: RunRecord;
  workflow: Workflow;
}

/** Looks through subflows too. A worker refuses such a call in any case, but only once the tasks before it have run. */
export async function checkKeysAreKnown(
  runs: RunStore,
  { id, record, workflow }: Retried,
  decisions: Decisions,
): Promise<void> {
  const next = { ...record };
  carryOver(next, record, decisions);
  for (const task of workflow.tasks) {
    const state = own(next.carried ?? {}, task.id);
    if (!state || state.decision === 'skip' || state.lateStatus) continue;
    const standing = standingOf(state);
    const call = standing === 'half undone' ? state.undo : standing === 'unknown' ? state : undefined;
    if (call?.trace?.uncertain && mayBeForgotten(call.trace.sentAt, Date.now())) {
      const subject = `The ${call === state ? 'call' : 'undo'} of "${task.id}"`;
      throw conflict(OUTCOME_UNKNOWN, `${forgottenKey(subject)} ${howToDecide(id, task.id)}`);
    }
    const child = call?.childRunId === undefined ? undefined : await newestOf(runs, call.childRunId);
    if (child) await checkKeysAreKnown(runs, child, decisionsBelow(decisions, task.id));
  }
}

async function newestOf(runs: RunStore, id: string): Promise<Retried | undefined> {
  const first = await runs.head(id);
  const head = first && (await runs.latest(first.origin));
  const record = head && (await runs.record(head.id));
  return record ? { id: head.id, record, workflow: rootOf(await runs.program(head)).workflow } : undefined;
}

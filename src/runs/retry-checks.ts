// The reasons for which a retry is refused before it starts.
import { rootOf } from '../definition/pins.js';
import type { Workflow } from '../definition/workflow.js';
import { howToDecide } from '../engine/retry/advice.js';
import { forgottenKey, mayBeForgotten, OUTCOME_UNKNOWN } from '../engine/retry/forgotten-keys.js';
import { carryOver } from '../engine/retry/predecessor.js';
import { standingOf } from '../engine/retry/standing.js';
import { isIncomplete, type Decisions, type RunRecord } from '../engine/run.js';
import { BraidError } from '../values/errors.js';
import { own } from '../values/json.js';
import { suggest } from '../values/nearest.js';
import { LOST } from './records.js';
import type { RunStore } from './store.js';

export function conflict(code: string, message: string): BraidError {
  return new BraidError(code, message, { kind: 'conflict' });
}

export function checkDecisions({ name, tasks }: Workflow, { rerun = [], skip = [] }: Decisions): void {
  const known = tasks.map(({ id }) => id);
  const unknown = [...rerun, ...skip].find((id) => !known.includes(id));
  if (unknown !== undefined)
    throw new BraidError('TASK_NOT_FOUND', `"${name}" has no task "${unknown}".${suggest(unknown, known)}`);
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
    if (!state || task.cleanup || state.decision === 'skip' || state.lateStatus) continue;
    const standing = standingOf(state);
    const call = standing === 'half undone' ? state.undo : standing === 'unknown' ? state : undefined;
    if (call?.trace?.uncertain && mayBeForgotten(call.trace.sentAt, Date.now())) {
      const subject = `The ${call === state ? 'call' : 'undo'} of "${task.id}"`;
      throw conflict(OUTCOME_UNKNOWN, `${forgottenKey(subject)} ${howToDecide(id, task.id)}`);
    }
    const child = call?.childRunId === undefined ? undefined : await newestOf(runs, call.childRunId);
    if (child) await checkKeysAreKnown(runs, child, {});
  }
}

async function newestOf(runs: RunStore, id: string): Promise<Retried | undefined> {
  const first = await runs.head(id);
  const head = first && (await runs.latest(first.origin));
  const record = head && (await runs.record(head.id));
  return record ? { id: head.id, record, workflow: rootOf(await runs.program(head)).workflow } : undefined;
}

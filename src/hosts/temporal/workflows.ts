// Braid's Temporal workflows.
import { CancelledFailure, continueAsNew, setCurrentDetails, setHandler, workflowInfo } from '@temporalio/workflow';
import { fitsLimit } from '../../values/limits.js';
import { rootOf } from '../../definition/pins.js';
import type { Program } from '../../definition/workflow.js';
import { continueTask } from '../../engine/handover.js';
import type { CrewJob, TaskJob, TaskJobResult } from '../../engine/host.js';
import { interpret, newRecord } from '../../engine/interpreter.js';
import { withoutValues, type RunRecord, type RunRequest, type RunStart } from '../../engine/run.js';
import { runCrew } from '../../batches/crew.js';
import { inlineNodes } from '../../inline-nodes.js';
import { TemporalHost } from './host.js';
import { progressOf } from './progress.js';
import { EXPRESS_RUN, failureOf, recordQuery } from '../../temporal/protocol.js';

const CREW_HISTORY_EVENTS = 2000;
const WHOLE_RESULT_BYTES = 100_000;

async function interpretHere(host: TemporalHost, start: RunStart): Promise<RunRecord> {
  const record = newRecord(start, host.now());
  setHandler(recordQuery, (detail) => (detail === 'whole' ? record : withoutValues(record)));
  host.changed = () => setCurrentDetails(progressOf(record));
  await interpret(host, inlineNodes, start, record, host.stop);
  host.changed();
  return record;
}

/** Serves every workflow type that has no export of its own: a run's type is its workflow's name. */
export default async function run(request: RunRequest, program: Program): Promise<RunRecord> {
  const host = new TemporalHost();
  const whole = rootOf(program).workflow.express
    ? await host.runExpress(EXPRESS_RUN, request, program, host.stop, 'all tasks')
    : await interpretHere(host, { request, program });
  // With no parent to read them, large values would only slow every inspection. The store has them.
  const record = workflowInfo().parent || fitsLimit(whole, WHOLE_RESULT_BYTES) ? whole : withoutValues(whole);
  if (!record.error) return record;
  // Temporal accepts a cancellation only from a workflow that was asked for one.
  throw record.status === 'cancelled' && host.stop.reason
    ? new CancelledFailure(record.error.code)
    : failureOf(record.error, record);
}

export async function braidTask(job: TaskJob, program: Program): Promise<TaskJobResult> {
  const host = new TemporalHost();
  const result = await continueTask(host, inlineNodes, job, program, host.stop);
  if (result) return result;
  return host.stop.reason
    ? { state: job.state, outcome: { error: host.stop.reason.error } }
    : continueAsNew(job, program);
}

export async function braidCrew(job: CrewJob, program: Program): Promise<void> {
  const host = new TemporalHost();
  const mustMove = (): boolean => host.events > CREW_HISTORY_EVENTS;
  if (!(await runCrew(host, job, program, host.stop, { mustMove }))) await continueAsNew(job, program);
}

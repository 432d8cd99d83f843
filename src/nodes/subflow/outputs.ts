// Turns the end of a child run into the outputs of the subflow contract.
import { formatDuration } from '../../values/duration.js';
import { joinSentences, rootCause, type ErrorInfo } from '../../values/errors.js';
import { asText, isObject, own, valueAt, type Json, type JsonObject } from '../../values/json.js';
import { fitsLimit } from '../../values/limits.js';
import { wavesOf } from '../../definition/waves.js';
import type { Workflow } from '../../definition/workflow.js';
import { fitContext, isContext, toContext, withMessage } from '../conversation.js';
import { engineHas, type Versioned } from '../../engine/engines.js';
import { outputOf, type RunRecord } from '../../engine/run.js';
import type { SubflowInput } from './contract.js';
import { flatOutput, hasMadeUpContext } from './nesting.js';

const NOTHING = {
  run_id: null,
  response: null,
  result: null,
  agent_context: null,
  child_context: null,
  context_truncated: false,
  elapsed_ms: 0,
  error: null,
  cause: null,
};

export function refusedOutputs(message: string, cause: ErrorInfo | null = null): JsonObject {
  return { status: 'failed', ...NOTHING, error: message, cause, summary: `The workflow was not started: ${message}` };
}

export function startedOutputs(runId: string, workflow: Workflow): JsonObject {
  return { status: 'started', ...NOTHING, run_id: runId, summary: `Started "${workflow.name}" as run ${runId}.` };
}

export function givenContext({ child_context, agent_context, input_data }: SubflowInput): Json | undefined {
  return (child_context ??
    agent_context ??
    (isObject(input_data) ? own(input_data, 'context') : undefined) ??
    undefined) as Json | undefined;
}

/** The deepest error that knows its task. A timeout or cancellation is its own cause, whatever had failed before. */
function inWords(error: ErrorInfo): string {
  let place = error;
  while (place.task !== undefined && place.cause?.workflow !== undefined) place = place.cause;
  const task = place.task === undefined ? '' : `, task "${place.task}"`;
  const message =
    place.task !== undefined && place.cause
      ? joinSentences(place.message, `Last error: ${rootCause(place).message}`)
      : place.message;
  return `In workflow "${place.workflow ?? 'unknown'}"${task}: ${message}`;
}

/** By depth and then file order, so that it does not depend on which task happened to finish last. */
function lastTaskContext(workflow: Workflow, outputs: JsonObject, isFlat: boolean): Json | undefined {
  const contextOf = (id: string): Json | undefined =>
    isFlat && !workflow.outputs && hasMadeUpContext(outputs[id])
      ? undefined
      : [valueAt(outputs, `${id}.context`), valueAt(outputs, `${id}.agent_context`)].find(isContext);
  if (!workflow.tasks.some(({ id }) => contextOf(id))) return undefined;
  return wavesOf(workflow.tasks).flat().map(contextOf).findLast(Boolean);
}

function conversation(found: Json | undefined, response: Json, input: SubflowInput): JsonObject {
  let context = toContext(found);
  const last = context.history.at(-1);
  const answer = response === null ? undefined : asText(response);
  if (answer !== undefined && !(last?.role === 'assistant' && asText(last['content'] ?? '') === answer)) {
    context = withMessage(context, 'assistant', answer);
  }
  const fitted = fitContext(context, input.child_context_max_bytes);
  return {
    agent_context: fitted.context,
    child_context: found === undefined ? null : fitted.context,
    context_truncated: fitted.truncated,
  };
}

export interface EndedChild {
  id: string;
  workflow: Workflow;
  record: RunRecord;
}

/** A batch item has no `agent_context`, and is spared the work of making one. */
export function endedOutputs(
  { id, workflow, record }: EndedChild,
  input: SubflowInput,
  site: Versioned & { isItem: boolean },
): JsonObject {
  const { status, error, durationMs = 0 } = record;
  const isFlat = engineHas(site, 'flatOutputs');
  const output = isFlat ? flatOutput(workflow, record.output) : record.output;
  const outputs = Object.fromEntries(Object.entries(record.tasks).map(([task, state]) => [task, outputOf(state)]));
  const notes = [
    `"${workflow.name}" ended as ${status} after ${formatDuration(durationMs < 1000 ? durationMs : Math.round(durationMs / 1000) * 1000)}.`,
  ];
  const atPath = (port: 'response_path' | 'context_path'): Json | undefined => {
    const path = input[port];
    const value = path === undefined ? undefined : valueAt({ output, outputs }, path);
    if (path !== undefined && value === undefined) notes.push(`${port} "${path}" matched nothing.`);
    return value;
  };

  const chosen = atPath('response_path');
  const response = chosen === undefined ? (valueAt(output, 'response') ?? valueAt(output, 'reply') ?? output) : chosen;
  const context =
    atPath('context_path') ??
    valueAt(output, 'context') ??
    lastTaskContext(workflow, outputs, isFlat) ??
    givenContext(input);
  const withOutputs = input.return_node_outputs && fitsLimit(outputs);
  if (input.return_node_outputs && !withOutputs)
    notes.push('result.outputs is left out: it is over the limit for one value.');
  const words = error ? inWords({ workflow: workflow.name, ...error }) : null;
  return {
    status,
    ...NOTHING,
    run_id: id,
    response,
    result: withOutputs ? { output, outputs } : { output },
    ...(input.return_child_context &&
      !(site.isItem && context === undefined) &&
      conversation(context, response, input)),
    elapsed_ms: durationMs,
    error: words,
    cause: error ?? null,
    summary: [...notes, ...(words ? [words] : [])].join(' '),
  };
}

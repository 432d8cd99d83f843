// A call's outputs hold its child's output under three names, and a default output holds those outputs whole. Left so,
// the outputs of nested calls would triple at every level.
import type { Workflow } from '../../definition/workflow.js';
import { isObject, omit, valueAt, type Json, type JsonObject } from '../../values/json.js';

export const CALLING_NODES = new Set(['tools/subflow', 'tools/batch_subflow']);
const REPEATS = ['result', 'agent_context', 'child_context'];

function isCall(value: Json | undefined): value is JsonObject {
  return isObject(value) && 'response' in value && 'context_truncated' in value;
}

/** Whether these are the outputs of a subflow, or of a batch with items. */
function holdsCall(outputs: Json): boolean {
  return isCall(outputs) || isCall(valueAt(outputs, 'results.0'));
}

function flatCall(call: Json): Json {
  const output = valueAt(call, 'result.output');
  return isCall(call) && isObject(output) && Object.values(output).some(holdsCall) ? omit(call, REPEATS) : call;
}

/** The child's output, in which each call whose own output holds calls keeps only its `response`. */
export function flatOutput({ outputs, tasks }: Workflow, output: Json): Json {
  if (outputs || !isObject(output)) return output;
  const calls = tasks.filter(({ id, uses }) => CALLING_NODES.has(uses) && Object.hasOwn(output, id));
  const flattened = calls.map(({ id }): [string, Json] => {
    const given = output[id] as Json;
    const results = valueAt(given, 'results');
    return [
      id,
      Array.isArray(results) ? { ...(given as JsonObject), results: results.map(flatCall) } : flatCall(given),
    ];
  });
  return calls.length === 0 ? output : { ...output, ...Object.fromEntries(flattened) };
}

/** Whether these are the outputs of a call whose conversation holds nothing but its response. */
export function hasMadeUpContext(outputs: Json | undefined): boolean {
  return isCall(outputs) && outputs['child_context'] === null;
}

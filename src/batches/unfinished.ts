// The results of items whose child run reported no result.
import type { ErrorInfo } from '../values/errors.js';
import type { JsonObject } from '../values/json.js';
import { TERMINATED } from '../engine/run.js';
import { refusedOutputs } from '../nodes/subflow/outputs.js';

export function asItemOutputs({ agent_context: _forModels, ...outputs }: JsonObject): JsonObject {
  return outputs;
}

function unfinished(status: string, message: string, cause: ErrorInfo | null): JsonObject {
  return { ...asItemOutputs(refusedOutputs(message, cause)), status, summary: message };
}

export const SKIPPED_OUTPUTS = unfinished(
  'skipped',
  'The item was never started, because the batch was stopped.',
  null,
);
export const LOST_OUTPUTS = unfinished(
  'cancelled',
  'The workflow that ran the item was ended in Temporal.',
  TERMINATED,
);

// The results of items for which no child reported one.
import { TERMINATED } from '../../engine/run.js';
import { refusedOutputs } from '../subflow/outputs.js';

const { agent_context: _forModels, ...nothing } = refusedOutputs('');

const NEVER_STARTED = 'The item was never started, because the batch was stopped.';
const LANE_LOST = "The item's lane was ended in Temporal.";

export const SKIPPED_OUTPUTS = { ...nothing, status: 'skipped', error: NEVER_STARTED, summary: NEVER_STARTED };
export const LOST_OUTPUTS = {
  ...nothing,
  status: 'cancelled',
  error: LANE_LOST,
  cause: TERMINATED,
  summary: LANE_LOST,
};

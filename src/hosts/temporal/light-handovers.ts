// The bundle loads this file by its path.
import { workflowInfo, type Payload, type WorkflowInterceptors } from '@temporalio/workflow';
import { TASK_WORKFLOW } from '../../temporal/protocol.js';
import { LARGEST_PAYLOAD } from './usage.js';

/** A reference to the store is about this large. */
const SMALL_BYTES = 400;

/** The SDK has one threshold for all payloads, so the way to send a smaller one to the store is to pad it. */
function sendToStore(payload: Payload | null | undefined): void {
  const length = payload?.data?.length ?? 0;
  if (!payload || length <= SMALL_BYTES || length >= LARGEST_PAYLOAD) return;
  payload.metadata = { ...payload.metadata, padding: new Uint8Array(LARGEST_PAYLOAD - length) };
}

/**
 * Keeps the job and the result of a handed-over task out of the run's history. That history is already full, and may have
 * 4,000 hand-overs still to take. Workflow code sees no difference, so this holds for the runs of every engine.
 */
export function interceptors(): WorkflowInterceptors {
  return {
    internals: [
      {
        concludeActivation(input, next) {
          for (const { startChildWorkflowExecution: start, completeWorkflowExecution: end } of input.commands) {
            if (start?.workflowType === TASK_WORKFLOW) start.input?.forEach(sendToStore);
            if (end && workflowInfo().workflowType === TASK_WORKFLOW) sendToStore(end.result);
          }
          return next(input);
        },
      },
    ],
  };
}

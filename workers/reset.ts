// A Temporal reset would repeat a run's finished calls, so a workflow that is reset fails before sending any command.
import { defaultFailureConverter, type ApplicationFailure } from '@temporalio/common';
import proto, { type coresdk } from '@temporalio/proto';
import type { WorkflowInfo } from '@temporalio/workflow';
import { treeOf } from '../src/engine/ids.js';
import { payloadConverter } from '../src/temporal/payload-converter.js';
import { failureOf } from '../src/temporal/protocol.js';

const { WorkflowActivationCompletion } = proto.coresdk.workflow_completion;

/** Marks the refusal in the history. A run that was reset under 0.1.0 has no such mark, and goes on. */
const PATCH = 'refuse-reset';

export function resetRefusal(runId: string): ApplicationFailure {
  const message = `A reset would repeat finished calls, so Braid made none. To continue the run: braid retry ${runId}`;
  return failureOf({ code: 'RESET_REFUSED', message }, undefined);
}

/** Detects a reset by its new random seed, which only a reset gives. The SDK hides that job from interceptors. */
export function isRefusedReset({ jobs, isReplaying }: coresdk.workflow_activation.WorkflowActivation): boolean {
  if (!jobs.some((job) => job.updateRandomSeed)) return false;
  return !isReplaying || jobs.some((job) => job.notifyHasPatch?.patchId === PATCH);
}

/** The completion to send in place of the workflow's own. */
export function refuseReset({ workflowId, workflowType, runId }: WorkflowInfo): Uint8Array | undefined {
  // Let the retention workflow be reset: it makes no call for a user, and nothing would restart it if it failed.
  if (workflowType === 'braidRetention') return undefined;
  const refusal = resetRefusal(/^braid[A-Z]\w+$/.test(workflowType) ? treeOf(workflowId) : workflowId);
  const failure = defaultFailureConverter.errorToFailure(refusal, payloadConverter);
  const commands = [{ setPatchMarker: { patchId: PATCH } }, { failWorkflowExecution: { failure } }];
  return WorkflowActivationCompletion.encodeDelimited({ runId, successful: { commands } }).finish();
}

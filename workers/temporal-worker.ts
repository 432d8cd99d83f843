// Braid's changes to the SDK's worker. They override protected methods, so the SDK's version is pinned exactly.
import proto from '@temporalio/proto';
import { Worker } from '@temporalio/worker';
import { NEEDS_NEWER_ENGINE } from '../src/engine/engines.js';
import type { ReportStall } from '../src/metrics/stalls.js';
import { isRefusedReset, refuseReset } from './reset.js';
import type { RunCache } from './run-cache.js';

const { NONDETERMINISM } = proto.coresdk.workflow_activation.RemoveFromCache.EvictionReason;

export class TemporalWorker extends Worker {
  onStall?: ReportStall;
  cache?: RunCache;

  /** Rejects as soon as the worker begins to end itself. */
  fault(): Promise<never> {
    return new Promise((_resolve, reject) => this.unexpectedErrorSubject.subscribe({ error: reject }));
  }

  /**
   * Sets no time limit on workflow code, since the interpreter bounds its own work. For the SDK's limit, Node starts a
   * thread at every call into the sandbox, which costs more than the call. And when a starved machine passes the limit,
   * Node 20 ends the whole process.
   */
  protected static override createWorkflowCreator(
    ...[bundle, options, logger]: Parameters<typeof Worker.createWorkflowCreator>
  ): ReturnType<typeof Worker.createWorkflowCreator> {
    // The SDK passes this value unchanged to Node, where `undefined` means no limit.
    const isolateExecutionTimeoutMs = undefined as unknown as number;
    return super.createWorkflowCreator(bundle, { ...options, isolateExecutionTimeoutMs }, logger);
  }

  protected override async handleActivation(
    ...[workflow, next]: Parameters<Worker['handleActivation']>
  ): ReturnType<Worker['handleActivation']> {
    // A replay that fails shows only as the reason for which its workflow is evicted from the cache.
    const eviction = next.activation.jobs.find((job) => job.removeFromCache)?.removeFromCache;
    if (workflow && eviction?.message) {
      const { reason, message } = eviction;
      const refusal = new RegExp(`${NEEDS_NEWER_ENGINE}[^"]*`).exec(message)?.[0];
      if (refusal) this.onStall?.(workflow.info.workflowId, 'newer_engine', refusal);
      else if (reason === NONDETERMINISM) this.onStall?.(workflow.info.workflowId, 'replay_mismatch', message);
    }
    const { activation } = next;
    const refused = this.cache?.refusalOf(activation);
    if (refused) return { state: workflow, output: { close: false, completion: refused } };

    const isReset = isRefusedReset(activation);
    const kept = this.cache?.isDropped(activation.runId) ? undefined : workflow;
    this.cache?.begin(activation);
    const { state, output } = await super.handleActivation(kept, next);
    this.cache?.end(activation, state);
    const completion = (isReset && state && refuseReset(state.info)) || output.completion;
    return { state, output: { ...output, completion } };
  }
}

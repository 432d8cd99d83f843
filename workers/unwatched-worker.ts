import { Worker } from '@temporalio/worker';

/**
 * A worker that sets no time limit on workflow code: the interpreter bounds its own work. For the SDK's limit, Node starts
 * a thread at every call into the sandbox, which costs more than the call. And when a starved machine passes the limit,
 * Node 20 ends the whole process.
 */
export class UnwatchedWorker extends Worker {
  protected static override createWorkflowCreator(
    ...[bundle, options, logger]: Parameters<typeof Worker.createWorkflowCreator>
  ): ReturnType<typeof Worker.createWorkflowCreator> {
    // The SDK hands this to Node as it is, and there `undefined` means no limit.
    const isolateExecutionTimeoutMs = undefined as unknown as number;
    return super.createWorkflowCreator(bundle, { ...options, isolateExecutionTimeoutMs }, logger);
  }
}

import type { Message } from '../store/outbox.js';
import { plainSummary } from '../temporal/protocol.js';
import type { ScheduleContext } from './context.js';
import { temporalPriority } from './priority.js';
import { changeSignal, EXECUTION_WORKFLOW, SYNC_WORKFLOW, syncWorkflowId } from './protocol.js';

export async function deliverSync({ temporal }: ScheduleContext, { target: uid }: Message): Promise<void> {
  await temporal.call((client) =>
    client.workflow.signalWithStart(SYNC_WORKFLOW, {
      workflowId: syncWorkflowId(uid),
      taskQueue: temporal.taskQueue,
      args: [uid],
      signal: changeSignal,
      signalArgs: [{ token: '', settled: true }],
    }),
  );
}

export async function deliverExecution(
  { temporal, store }: ScheduleContext,
  { target, subject }: Message,
): Promise<void> {
  const execution = await store.executions.find(Number(subject));
  const schedule = execution?.state === 'running' && (await store.find({ id: execution.scheduleId }));
  if (!schedule) return;
  await temporal.startOnce(EXECUTION_WORKFLOW, {
    workflowId: target,
    args: [execution.id],
    staticSummary: plainSummary(schedule.settings.label ?? `Schedule ${schedule.id}`),
    priority: temporalPriority(schedule.settings.priority),
  });
}

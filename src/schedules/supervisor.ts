import { WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import type { Scope } from './store/executions.js';
import { plainSummary } from '../temporal/protocol.js';
import type { ScheduleContext } from './context.js';
import { startQueued, conclude, endIfSpent, serveDue } from './ledger.js';
import { ZONE_RULES } from './mirror.js';
import { temporalPriority } from './priority.js';
import { EXECUTION_WORKFLOW } from './protocol.js';
import { isLive, laneOf, type Execution, type Ending, type Schedule } from './record.js';
import { requestSync } from './sync-requests.js';

const CHECKED_AT_ONCE = 10;
const TERMINATED: Ending = {
  state: 'cancelled',
  error: { code: 'TERMINATED', message: 'The execution was terminated in Temporal.' },
};

/** In the run's tree, so that the large values in its history are kept as long as the run's. */
const workflowIdOf = ({ firstRunId }: Execution): string => `${firstRunId}.execution`;

function unlessClosed(error: unknown): undefined {
  if (!(error instanceof WorkflowNotFoundError)) throw error;
}

/** Keeps the ledger and Temporal's execution workflows in step. Every method is safe to repeat, and to run twice at once. */
export class Supervisor {
  constructor(private readonly context: ScheduleContext) {}

  async fire(uid: string, now: number): Promise<void> {
    const { store } = this.context;
    const found = await store.find({ uid });
    if (!found) return;
    // An execution that was terminated must not count as an overlap.
    await this.check({ lane: laneOf(found) }, 0);
    const schedule = await store.locked(async (locked) => {
      const current = await locked.find({ uid });
      if (!current) return undefined;
      await serveDue(locked, current, now);
      await endIfSpent(locked, current);
      const hasOldCalendars = isLive(current) && current.zoneRules !== null && current.zoneRules !== ZONE_RULES;
      if (hasOldCalendars) await locked.change(current, { revision: current.revision + 1, zoneRules: ZONE_RULES });
      await startQueued(locked, laneOf(current));
      return current;
    });
    if (schedule) await this.follow(schedule, laneOf(schedule));
  }

  async finish(id: number, ending: Ending): Promise<void> {
    const ended = await this.context.store.locked(async (locked) => {
      const execution = await locked.executions.find(id);
      const schedule = execution && (await locked.find({ id: execution.scheduleId }));
      if (!schedule) return undefined;
      if (execution.state === 'running') await conclude(locked, schedule, execution, ending);
      return { schedule, lane: execution.lane };
    });
    if (ended) await this.follow(ended.schedule, ended.lane);
  }

  private async follow(schedule: Schedule, lane: string): Promise<void> {
    await this.dispatch({ lane });
    if (schedule.syncedRevision < schedule.revision) await requestSync(this.context.temporal, schedule.uid);
  }

  /** Starts the executions that the ledger has let run, and cancels those that it wants cancelled. */
  async dispatch(scope: Scope): Promise<void> {
    const { temporal, store } = this.context;
    for (const execution of await store.executions.inState('running', scope)) {
      if (execution.checkedAt === 0) await this.start(execution);
      if (execution.cancelRequestedAt === null) continue;
      await temporal.client.workflow.getHandle(workflowIdOf(execution)).cancel().catch(unlessClosed);
    }
  }

  private async start(execution: Execution): Promise<void> {
    const { temporal, store } = this.context;
    const schedule = await store.find({ id: execution.scheduleId });
    if (!schedule) return;
    try {
      await temporal.client.workflow.start(EXECUTION_WORKFLOW, {
        workflowId: workflowIdOf(execution),
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
        taskQueue: temporal.taskQueue,
        args: [execution.id],
        staticSummary: plainSummary(schedule.settings.label ?? `Schedule ${schedule.id}`),
        priority: temporalPriority(schedule.settings.priority),
      });
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    }
    await store.executions.change(execution, { checkedAt: Date.now() });
  }

  /** A terminated workflow runs no more code, so its execution can only be closed from outside: here. */
  async check(scope: Scope, unlessWithinMs: number): Promise<void> {
    const { temporal, store } = this.context;
    const checkOne = async (execution: Execution): Promise<void> => {
      if (execution.checkedAt === 0) return this.start(execution);
      await store.executions.change(execution, { checkedAt: Date.now() });
      const found = await temporal.client.workflow.getHandle(workflowIdOf(execution)).describe().catch(unlessClosed);
      if (found?.status.name !== 'RUNNING') await this.finish(execution.id, TERMINATED);
    };
    const executions = await store.executions.unchecked(scope, Date.now() - unlessWithinMs, CHECKED_AT_ONCE);
    await Promise.all(executions.map(checkOne));
  }
}

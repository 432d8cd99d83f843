import { exported } from '../values/exact.js';
import { parseInput } from '../definition/contract.js';
import { BraidError } from '../values/errors.js';
import type { ScheduleStore } from './store/schedules.js';
import type { ScheduleContext } from './context.js';
import {
  listQuery,
  MAX_PAGE,
  pageQuery,
  type ExecutionResult,
  type ExecutionView,
  type ScheduleView,
} from './contract.js';
import type { Execution, Schedule } from './record.js';
import { workflowIdOf } from './target.js';
import { viewExecution, viewSchedule } from './view.js';

const DEFAULT_PAGE = 50;

export type Id = number | string;

export interface Page<Item> {
  items: Item[];
  total: number;
  limit: number;
  offset: number;
}

function parseId(id: Id, of: string): number {
  if (/^\s*#?\d+\s*$/.test(String(id))) return Number(String(id).replace('#', ''));
  throw new BraidError(
    'INVALID_INPUT',
    `"${String(id).slice(0, 100)}" is not the id of ${of}. An id is a number, such as 7.`,
  );
}

export async function findSchedule(store: ScheduleStore, id: Id): Promise<Schedule> {
  const number = parseId(id, 'a schedule');
  const schedule = number < 2 ** 31 ? await store.find({ id: number }) : undefined;
  if (schedule && schedule.state !== 'deleted') return schedule;
  throw new BraidError('SCHEDULE_NOT_FOUND', `There is no schedule ${number}.`, { kind: 'not_found' });
}

function pageOf({ limit = DEFAULT_PAGE, offset = 0 }: { limit?: number; offset?: number }): {
  limit: number;
  offset: number;
} {
  return { limit: Math.min(limit, MAX_PAGE), offset };
}

/** Reads schedules and their executions from the store. It needs no worker, and works while Temporal is down. */
export class ScheduleReader {
  constructor(readonly context: ScheduleContext) {}

  async list(query: unknown = {}): Promise<Page<ScheduleView>> {
    const { store } = this.context;
    const { status, workflow_id, ...rest } = parseInput({ input: listQuery, formLike: true }, query);
    const { limit, offset } = pageOf(rest);
    const workflowId = workflow_id === undefined ? undefined : await workflowIdOf(this.context, workflow_id);
    const { items, total } = await store.page({ status, workflowId }, limit, offset);
    const running = await store.executions.runningScheduleIds();
    const isRunning = (id: number): boolean => status === 'running' || (status !== 'pending' && running.has(id));
    return { items: items.map((schedule) => viewSchedule(schedule, isRunning(schedule.id))), total, limit, offset };
  }

  async get(id: Id): Promise<ScheduleView> {
    const { store } = this.context;
    const { id: scheduleId } = await findSchedule(this.context.store, id);
    // Read the executions first, so that a one-off which ends between the two reads is not shown as pending again.
    const running = await store.executions.inState('running', { scheduleId });
    return viewSchedule(await findSchedule(store, id), running.length > 0);
  }

  /** A schedule's executions, newest first, including those that were skipped or missed. */
  async executions(id: Id, query: unknown = {}): Promise<Page<ExecutionView>> {
    const { limit, offset } = pageOf(parseInput({ input: pageQuery, formLike: true }, query));
    const { items, total } = await this.context.store.executions.page(
      (await findSchedule(this.context.store, id)).id,
      limit,
      offset,
    );
    return { items: items.map(viewExecution), total, limit, offset };
  }

  async execution(id: Id, executionId: Id): Promise<ExecutionResult> {
    const schedule = await findSchedule(this.context.store, id);
    const execution = await this.context.store.executions.find(parseId(executionId, 'an execution'));
    if (execution?.scheduleId === schedule.id) return this.withResult(execution);
    throw new BraidError('EXECUTION_NOT_FOUND', `Schedule ${schedule.id} has no execution ${executionId}.`, {
      kind: 'not_found',
    });
  }

  /** The newest execution that has finished. */
  async result(id: Id): Promise<ExecutionResult> {
    const execution = await this.context.store.executions.newestFinished(
      (await findSchedule(this.context.store, id)).id,
    );
    if (execution) return this.withResult(execution);
    const { id: number, status, next_run_at } = await this.get(id);
    const outlook = status === 'pending' && next_run_at ? `The next one is due at ${next_run_at}` : `It is ${status}`;
    const message = `Schedule ${number} has no finished execution yet. ${outlook}; the time now is ${new Date().toISOString()}.`;
    throw new BraidError('EXECUTION_NOT_FOUND', message, { kind: 'not_found' });
  }

  private async withResult(execution: Execution): Promise<ExecutionResult> {
    const { output = null, taskStatuses = {} } = await this.context.store.executions.resultOf(execution);
    return { ...viewExecution(execution), result_data: exported(output), node_statuses: taskStatuses };
  }
}

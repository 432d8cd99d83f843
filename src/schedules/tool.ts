import { jsonSchemaOf, parseInput } from '../definition/contract.js';
import { BraidError } from '../values/errors.js';
import { scheduleToolInput, type ScheduleToolOutput } from './contract.js';
import type { Requester, Schedules } from './service.js';

function output(status: ScheduleToolOutput['status'], parts: Partial<ScheduleToolOutput>): ScheduleToolOutput {
  return { status, data: null, count: null, total: null, error: null, ...parts };
}

async function perform(schedules: Schedules, raw: unknown, requester: Requester): Promise<ScheduleToolOutput> {
  const { mode, action, id, status, limit, offset, ...fields } = parseInput(
    { input: scheduleToolInput, formLike: true },
    raw,
  );
  if (mode === 'llm')
    return output('llm_config', { data: jsonSchemaOf(scheduleToolInput.omit({ mode: true }), 'input') });
  if (!action) {
    const actions = scheduleToolInput.shape.action.unwrap().options.join(', ');
    throw new BraidError('INVALID_INPUT', `action is required: one of ${actions}.`);
  }
  const one = (data: unknown): ScheduleToolOutput => output('ok', { data, count: 1, total: 1 });
  if (action === 'create_task') return one(await schedules.create(fields, requester));
  if (action === 'list_tasks') {
    const { items, total } = await schedules.list({ status, workflow_id: fields.workflow_id, limit, offset });
    return output('ok', { data: items, count: items.length, total });
  }
  if (id === undefined)
    throw new BraidError('INVALID_INPUT', `${action} needs id: the schedule's number, which list_tasks shows.`);
  const actions = {
    get_task: () => schedules.get(id),
    get_execution_result: () => schedules.result(id),
    update_task: () => schedules.update(id, fields, requester),
    pause_task: () => schedules.pause(id, requester),
    resume_task: () => schedules.resume(id, requester),
    cancel_task: () => schedules.cancel(id, requester),
    delete_task: () => schedules.delete(id, requester),
  };
  return one(await actions[action]());
}

/** Throws only if a later try may succeed, or an idempotency key was reused. Other errors become outputs. */
export async function callScheduleTool(
  schedules: Schedules,
  input: unknown,
  requester: Requester,
): Promise<ScheduleToolOutput> {
  try {
    return await perform(schedules, input, requester);
  } catch (error) {
    if (!(error instanceof BraidError) || error.kind === 'unavailable' || error.code === 'IDEMPOTENCY_KEY_REUSED')
      throw error;
    return output(error.kind === 'not_found' ? 'not_found' : 'error', { error: error.message });
  }
}

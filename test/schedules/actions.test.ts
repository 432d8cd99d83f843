import { describe, expect, test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { x } from '../support/flows.js';
import { newName, poll, reporter, temporalSchedules, untilStatus, YEARLY } from './fixtures.js';

const t = useBraid();
const tool = (input, caller?) => t.braid.schedules.tool(input, caller);
const create = async (fields) => (await tool({ action: 'create_task', run_at: YEARLY, ...fields })).data;
const inTemporal = async ({ id }) => {
  await poll(async () => await t.braid.core.store.schedules.find({ id })).toSatisfy(
    (row) => row.syncedRevision === row.revision,
  );
  return t.braid.core.temporal.client.schedule
    .getHandle((await t.braid.schedules.get(id)).temporal_schedule_id)
    .describe();
};

describe.concurrent('the actions', () => {
  test('create_task gives the schedule with its defaults, and get_task reads it back', async () => {
    const { workflow_id, uuid } = await reporter(t);
    const created = await tool({
      action: 'CREATE_TASK',
      workflow_id,
      run_at: '0 9 * * *',
      timezone: 'asia/kolkata',
      label: '每日新闻',
      id: '',
      params: null,
    });
    expect(created).toMatchObject({ status: 'ok', count: 1, total: 1, error: null });
    expect(created.data).toMatchObject({
      workflow_id: uuid,
      label: '每日新闻',
      status: 'pending',
      is_recurring: true,
      cron: '0 9 * * *',
      timezone: 'Asia/Kolkata',
      description: 'At 09:00, every day (Asia/Kolkata)',
      priority: 0,
      max_retries: 3,
      retry_count: 0,
      overlap: 'skip',
      catch_up: 'latest',
      error: null,
      next_runs: Array(5).fill(expect.stringMatching(/T03:30:00.000Z$/)),
    });
    const { scheduleId, info } = await inTemporal(created.data);
    expect(scheduleId).toMatch(/^每日新闻-\d+-/);
    const { data } = await tool({ action: 'get_task', id: String(created.data.id) });
    expect(info.nextActionTimes.slice(0, 5).map((time) => time.toISOString())).toEqual(data.next_runs);
  });

  test('list_tasks filters and pages, newest first', async () => {
    const { workflow_id, uuid } = await reporter(t);
    const ids = [];
    for (const label of ['a', 'b', 'c']) ids.push((await create({ workflow_id, label })).id);
    await tool({ action: 'pause_task', id: ids[0] });
    const list = async (query) => {
      const { data, count, total } = await tool({ action: 'list_tasks', workflow_id, ...query });
      return [data.map(({ label }) => label).join(''), count, total];
    };
    expect(await list({})).toEqual(['cba', 3, 3]);
    expect(await list({ workflow_id: uuid, limit: 1, offset: '1' })).toEqual(['b', 1, 3]);
    expect(await list({ status: 'Pending' })).toEqual(['cb', 2, 2]);
    expect(await list({ status: 'paused' })).toEqual(['a', 1, 1]);
    expect(await list({ offset: 9 })).toEqual(['', 0, 3]);
    expect((await t.braid.schedules.list({ limit: 9999 })).limit).toBe(500);
  });

  test('update_task changes only the fields given, and a new label renames the Temporal Schedule', async () => {
    const [before, after] = [newName(), newName()];
    const { id } = await create({
      workflow_id: (await reporter(t)).workflow_id,
      label: before,
      params: { a: 1 },
      priority: 2,
    });
    const { data } = await tool({ action: 'update_task', id, label: after, task_text: 'hello' });
    expect(data).toMatchObject({ label: after, params: { raw_input: 'hello' }, priority: 2, cron: YEARLY });
    await poll(() => temporalSchedules(t.braid, after)).toHaveLength(1);
    await poll(() => temporalSchedules(t.braid, before)).toEqual([]);
  });

  test('twenty concurrent updates of different fields lose none', async () => {
    const [{ workflow_id }, other] = [await reporter(t), await reporter(t)];
    const changes = Object.entries({
      label: 'changed',
      priority: 1,
      max_retries: 7,
      overlap: 'queue',
      catch_up: 'all',
      timezone: 'Asia/Tokyo',
      custom_cron: '0 12 1 6 *',
      task_text: 'text',
      workflow_id: other.uuid,
    });
    const { id } = await create({ workflow_id });
    const updates = Array.from({ length: 20 }, (_, index) => Object.fromEntries([changes[index % changes.length]]));
    await Promise.all(updates.map((fields) => t.braid.schedules.update(id, fields)));
    const { custom_cron: cron, ...rest } = Object.fromEntries(changes);
    expect(await t.braid.schedules.get(id)).toMatchObject({ ...rest, cron });
    const { scheduleId, info } = await inTemporal({ id });
    expect([scheduleId, info.nextActionTimes[0].toISOString()]).toEqual([
      expect.stringMatching(/^changed-/),
      expect.stringMatching(/-06-01T03:00/),
    ]);
  });

  test('pause_task and resume_task reach Temporal, and resume restores a schedule that was deleted there', async () => {
    const { id } = await create({ workflow_id: (await reporter(t)).workflow_id });
    expect((await tool({ action: 'pause_task', id })).data).toMatchObject({ status: 'paused', next_run_at: null });
    const paused = await inTemporal({ id });
    expect(paused.state.paused).toBe(true);
    await t.braid.core.temporal.client.schedule.getHandle(paused.scheduleId).delete();
    expect((await tool({ action: 'resume_task', id })).data.status).toBe('pending');
    expect((await inTemporal({ id })).state.paused).toBe(false);
  });

  test('cancel_task keeps the record and delete_task removes it', async () => {
    const label = newName();
    const { id } = await create({ workflow_id: (await reporter(t)).workflow_id, label });
    await poll(() => temporalSchedules(t.braid, label)).toHaveLength(1);
    expect((await tool({ action: 'cancel_task', id })).data).toMatchObject({ status: 'cancelled', next_runs: [] });
    await poll(() => temporalSchedules(t.braid, label)).toEqual([]);
    expect(await tool({ action: 'resume_task', id })).toMatchObject({
      status: 'error',
      error: expect.stringMatching(/is cancelled/),
    });
    expect((await tool({ action: 'delete_task', id })).status).toBe('ok');
    expect((await tool({ action: 'get_task', id })).status).toBe('not_found');
    await poll(() => t.braid.core.store.schedules.find({ id })).toBeUndefined();
  });

  test('get_execution_result says when the first is due, and later gives the result', async () => {
    const { workflow_id } = await reporter(t);
    const { id, next_run_at } = await create({ workflow_id, params: { n: 1 } });
    expect(await tool({ action: 'get_execution_result', id })).toMatchObject({
      status: 'not_found',
      error: expect.stringContaining(next_run_at),
    });
    await tool({ action: 'update_task', id, run_at: '1s' });
    await untilStatus(t.braid, { id }, 'completed');
    const { data } = await tool({ action: 'get_execution_result', id });
    expect(data).toMatchObject({
      state: 'completed',
      error: null,
      result_data: { input: { n: 1 } },
      node_statuses: { report: 'success' },
    });
    expect(data.duration_ms).toBe(Date.parse(data.completed_at) - Date.parse(data.started_at));
    expect(await t.braid.runs.get(data.run_id)).toMatchObject({ status: 'completed', parent_id: null });
  });

  test('a repeated call changes nothing twice, and its key serves no other request', async () => {
    const { workflow_id } = await reporter(t);
    const input = { action: 'create_task', workflow_id, run_at: '1h' };
    const caller = { idempotencyKey: newName() };
    const [first, ...repeats] = await Promise.all([1, 2, 3].map(() => tool(input, caller)));
    expect(repeats).toEqual([first, first]);
    expect((await tool({ action: 'list_tasks', workflow_id })).total).toBe(1);
    await expect(tool({ ...input, run_at: '2h' }, caller)).rejects.toMatchObject({ code: 'IDEMPOTENCY_KEY_REUSED' });
    const remove = () =>
      tool({ action: 'delete_task', id: first.data.id }, { idempotencyKey: `delete ${workflow_id}` });
    expect([(await remove()).status, (await remove()).status]).toEqual(['ok', 'ok']);
  });

  test('bad input is an error that says how to mend it, and changes nothing', async () => {
    const { workflow_id } = await reporter(t, undefined, { inputs: { n: { type: 'integer', default: 1 } } });
    const schedule = await create({ workflow_id });
    await inTemporal(schedule);
    const before = await t.braid.schedules.get(schedule.id);
    const creating = { action: 'create_task', workflow_id, run_at: '1h' };
    const updating = { action: 'update_task', id: schedule.id, label: 'changed' };
    const cases = [
      [{ action: '' }, /action is required: one of list_tasks/],
      [{ action: 'make' }, /create_task/],
      [{ action: 'get_task' }, /needs id/],
      [{ action: 'get_task', id: 'seven' }, /An id is a number/],
      [{ action: 'list_tasks', status: 'late' }, /status.*pending/],
      [{ action: 'list_tasks', limit: 0 }, /limit/],
      [{ action: 'list_tasks', offset: -1 }, /offset/],
      [{ action: 'update_task', id: schedule.id }, /Give a field to change/],
      [{ ...creating, workflow_id: '' }, /workflow_id is required/],
      [{ ...creating, workflow_id: 'no-such-thing' }, /workflow_id: .*no-such-thing/],
      [{ ...creating, run_at: '2020-01-01T09:00' }, /in the past.*server's current time is 20/],
      [{ ...creating, run_at: '0 0 30 2 *' }, /never fires/],
      [{ ...creating, runat: '1h' }, /Did you mean "run_at"/],
      [{ ...creating, params: {}, task_text: 'hi' }, /not both/],
      [{ ...creating, params: { n: 'one' } }, /would refuse this input.*n: /],
      [{ ...creating, task_text: 'x'.repeat(2 ** 20) }, /limit for a schedule, 1 MiB/],
      [{ ...creating, task_text: 'hi', target_node_id: 'reprot' }, /Did you mean "report"/],
      [{ ...creating, max_retries: -1 }, /max_retries/],
      [{ ...creating, agent_on_busy: 'queue' }, /use overlap/],
      [{ action: 'create_task', run_at: '1h', agent_prompt: 'check the build' }, /--workspace/],
      [{ ...updating, timezone: 'Mars/Olympus' }, /not an IANA time zone/],
      [{ ...updating, params: { n: 1.5 } }, /would refuse this input/],
    ];
    for (const [input, error] of cases)
      expect(await tool(input)).toMatchObject({ status: 'error', data: null, error: expect.stringMatching(error) });
    expect((await tool({ action: 'list_tasks', workflow_id })).data).toEqual([before]);
    expect((await tool({ action: 'get_task', id: 1e12 })).status).toBe('not_found');
  });

  test('the preview looks ahead from any time', () => {
    expect(
      t.braid.schedules.preview({ run_at: '30 2 * * *', timezone: 'America/New_York', from: '2027-03-14', count: 2 }),
    ).toEqual({
      description: 'At 02:30, every day (America/New_York)',
      timezone: 'America/New_York',
      next_runs: ['2027-03-14T07:30:00.000Z', '2027-03-15T06:30:00.000Z'],
    });
    expect(() => t.braid.schedules.preview({ run_at: '1h', from: 'soon' })).toThrow(/from "soon"/);
  });
});

describe.concurrent('the node', () => {
  const task = (inputs, more = {}) => ({ uses: 'tools/schedule', with: inputs, ...more });

  test('a workflow creates a schedule and reads it', async () => {
    const { workflow_id } = await reporter(t);
    const run = await t.run({
      tasks: {
        make: task({ action: 'create_task', workflow_id, frequency: 'Weekly', params: { list: [1] }, priority: '1' }),
        read: task({ action: 'get_task', id: x('tasks.make.output.data.id') }),
      },
    });
    expect(run.output.read).toMatchObject({
      status: 'ok',
      data: { frequency: 'weekly', params: { list: [1] }, priority: 1 },
    });
  });

  test('a bad outcome fails the task, which still gives its outputs', async () => {
    const missing = { action: 'get_task', id: 999_999 };
    expect((await t.run({ tasks: { read: task(missing) } })).error.message).toMatch(/no schedule 999999.*on_error/s);
    const tasks = {
      read: task(missing, { on_error: 'continue' }),
      odd: task({ action: x('inputs.action') }, { on_error: 'continue' }),
    };
    const { output } = await t.run({ tasks }, { action: 'make' });
    expect([output.read.status, output.odd.status]).toEqual(['not_found', 'error']);
  });

  test('mode llm changes nothing, and gives the schema', async () => {
    const { workflow_id } = await reporter(t);
    const { output } = await t.run({
      tasks: { tool: task({ mode: 'llm', action: 'create_task', workflow_id, run_at: '1h' }) },
    });
    expect(output.tool).toMatchObject({
      status: 'llm_config',
      data: { properties: { run_at: { type: 'string' }, limit: { type: 'integer' } } },
    });
    expect((await tool({ action: 'list_tasks', workflow_id })).total).toBe(0);
  });
});

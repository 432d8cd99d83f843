import { randomUUID } from 'node:crypto';
import { expect, vi } from 'vitest';
import { post, x } from '../support/flows.js';

export const EACH_SECOND = '* * * * * *';
export const YEARLY = '0 0 1 1 *';

export const newName = () => `job-${randomUUID().slice(0, 8)}`;

/** A workflow that reports each of its runs to a server of its own. */
export async function reporter(t, handler?, more = {}) {
  const server = await t.serve(handler);
  const body = { input: x('inputs'), at: x('run.scheduled_at'), schedule: x('run.schedule_id') };
  const definition = {
    name: newName(),
    tasks: { report: post(server, '/report', body) },
    outputs: { input: x('inputs') },
    ...more,
  };
  const workflow = await t.braid.workflows.register(definition);
  return {
    server,
    definition,
    workflow_id: workflow.name,
    uuid: workflow.id,
    times: () => server.requests.map(({ body }) => Date.parse(body.at)),
  };
}

export async function untilStatus(braid, { id }, status) {
  await poll(async () => (await braid.schedules.get(id)).status).toBe(status);
  return braid.schedules.get(id);
}

/** Oldest first. */
export async function ledgerOf(braid, { id }, state?) {
  const { items } = await braid.schedules.executions(id, { limit: 500 });
  return items.filter((execution) => !state || execution.state === state).reverse();
}

export async function untilEntries(braid, schedule, state, count = 1) {
  await poll(async () => (await ledgerOf(braid, schedule, state)).length).toBeGreaterThanOrEqual(count);
  return ledgerOf(braid, schedule, state);
}

export const untilClock = (time) => poll(() => Date.now()).toBeGreaterThan(time);

/** The ids of the Temporal Schedules that start with a label. */
export async function temporalSchedules(braid, label) {
  const ids: string[] = [];
  for await (const { scheduleId } of braid.core.temporal.client.schedule.list())
    if (scheduleId.startsWith(label)) ids.push(scheduleId);
  return ids;
}

export const gapsOf = (times) => times.slice(1).map((time, index) => time - times[index]);

/** Like `expect.poll`, which cannot be used from shared code while tests run concurrently. */
export function poll(read): ReturnType<typeof expect.poll> {
  const matcher =
    (name) =>
    (...args) =>
      vi.waitFor(async () => expect(await read())[name](...args), { timeout: 60_000 });
  return new Proxy({} as never, { get: (_target, name) => matcher(name) });
}

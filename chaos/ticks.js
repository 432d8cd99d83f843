import { ok } from 'node:assert';

const EVERY_MS = 5000;

/** A recurring schedule that runs throughout. Each of its times must be served once, whatever was down then. */
export async function driveTicks(job, faultsOver) {
  const { client, ledger } = job;
  const fields = { run_at: '*/5 * * * * *', overlap: 'parallel', catch_up: 'all' };
  const created = await client.post('/schedules', { ...fields, workflow_id: job.workflow, params: { job: job.id } });
  await faultsOver;
  const timesUntil = (end) => {
    const first = Date.parse(created.next_run_at);
    const count = Math.floor((end - first) / EVERY_MS) + 1;
    return Array.from({ length: count }, (_, index) => new Date(first + index * EVERY_MS).toISOString());
  };
  const due = timesUntil(Date.now());
  await client.until(() => due.every((time) => ledger.of(job.id).some(({ step }) => step === time)));

  await client.post(`/schedules/${created.id}/pause`);
  const executions = await client.until(async () => {
    const { items } = await client.get(`/schedules/${created.id}/executions?limit=500`);
    return items.every(({ state }) => state !== 'running') && items;
  });
  const served = executions.filter(({ state }) => state === 'completed').map(({ scheduled_at: time }) => time);
  ok(new Set(served).size === served.length, 'A time was served twice.');
  for (const time of new Set([...due, ...served])) job.expect([time]);
}

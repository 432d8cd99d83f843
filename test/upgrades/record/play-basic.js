import { CALLEES, FINISHED, WAITING } from '../flows.js';
import { settle, WAIT } from './waiting.js';

/** Makes the runs of the basic set, and resolves to its workflows. */
export async function playBasic({ braid }) {
  const { client, taskQueue } = braid.core.temporal;
  const flows = [...CALLEES, ...FINISHED, ...WAITING];
  for (const flow of flows) await braid.workflows.register(JSON.stringify(flow));
  for (const { name } of FINISHED) {
    const run = await braid.start({ workflow: name, ...WAIT });
    console.log(`${name}: ${run.status}`);
    if (name.endsWith('failed')) await braid.runs.retry(run.id, WAIT);
  }
  const waiting = {};
  for (const { name } of [...WAITING, ...WAITING]) waiting[name] = (await braid.start({ workflow: name })).id;
  await braid.schedules.create({ workflow_id: 'child', run_at: '1s', timezone: 'UTC' });
  const yearly = await braid.schedules.create({ workflow_id: 'delay', run_at: '0 9 1 1 *', timezone: 'Europe/Berlin' });
  await braid.schedules.trigger(yearly.id);
  await client.workflow.start('braidRetention', { workflowId: 'retention-at-once', taskQueue, args: [1] });
  await settle();

  const { approval, event, ...others } = waiting;
  await braid.approvals.answer((await braid.approvals.list({ runId: approval })).items[0].id, { approved: true });
  await braid.events.send(event, 'paid', { amount: 5 });
  for (const id of Object.values(others)) await braid.runs.cancel(id, WAIT);
  await settle();
  return flows;
}

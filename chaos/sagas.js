// An order: log in, charge with a refund as the undo, and ship. Its caller retries it until it completes.
import { ok } from 'node:assert';
import { CHARGE_TIMEOUT_SECONDS } from './payments.js';
import { x } from './workflows.js';

/** Far more than an order's mishaps and the faults can use up. */
const MOST_RUNS = 12;

export function sagasFor(url) {
  const saga = (express, isKeyed) => {
    const call = (path, timeout_seconds = 3600) => ({
      uses: 'tools/http',
      with: { url: url + path, method: 'POST', timeout_seconds, body: { job: x('inputs.job') } },
    });
    const signed = (path, timeoutSeconds) => {
      const task = call(path, timeoutSeconds);
      task.with.headers = { Authorization: `Bearer ${x('tasks.login.output.body.token')}` };
      return { ...task, ...(isKeyed && { idempotency_key: x('inputs.job') + path }) };
    };
    return {
      name: `${express ? 'express-' : ''}${isKeyed ? 'keyed-' : ''}saga`,
      express,
      tasks: {
        login: call('/login'),
        charge: { ...signed('/charge', CHARGE_TIMEOUT_SECONDS), retry: { max_attempts: 3 }, undo: signed('/refund') },
        ship: { ...signed('/ship'), after: ['charge'] },
      },
    };
  };
  return [false, true].flatMap((express) => [saga(express, false), saga(express, true)]);
}

const OF_CHARGE = ['decline', 'crash', 'hang', 'expire', 'hang and expire'];
/** Orders take these in turn, so that the short run meets each. `hold` is for a cancellation. */
const FIRST = [...OF_CHARGE, 'hold'];
let orders = 0;

function mishapsOf(random) {
  const first = FIRST[orders++ % FIRST.length];
  return {
    '/login': first !== 'hold' && random.chance(0.15) ? ['expire'] : [],
    '/charge': random.chance(0.3) ? [first, random.oneOf(OF_CHARGE)] : [first],
    '/ship': random.chance(0.4) ? ['refuse'] : [],
  };
}

/** What a person does before a retry, from what the run's tasks say. */
const decide = (tasks) => (/answered 401/.test(JSON.stringify(tasks)) ? { rerun: ['login'] } : {});

export async function driveSaga(job) {
  const { client, payments } = job;
  const mishaps = mishapsOf(job.random);
  let mustCancel = mishaps['/charge'][0] === 'hold';
  const order = payments.open(job.id, mishaps);
  for (let id = await job.start(); ;) {
    if (mustCancel) {
      // Faults can end a run before its charge arrives. Its retry is then the run that gets cancelled.
      await client.until(async () => order.isHeld || (await client.get(`/runs/${id}`)).status !== 'running', 400);
      mustCancel = !order.isHeld;
      await client.post(`/runs/${id}/cancel`);
      if (order.isHeld) order.hold.open();
    }
    const { status, error } = await client.ended(id);
    const { tasks } = await client.get(`/runs/${id}/inspect?view=records`);
    job.endings.push({ id, status, tasks, standing: payments.standing(job.id) });
    if (status === 'completed') return;
    ok(job.endings.length < MOST_RUNS, `${MOST_RUNS} runs did not complete the order: ${error.message}`);
    ({ id } = await client.post(`/runs/${id}/retry`, decide(tasks)));
  }
}

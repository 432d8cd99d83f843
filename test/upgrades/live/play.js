// Brings a server to the state that is recorded.
import { setTimeout as sleep } from 'node:timers/promises';
import { CALLEES, RUNS, SLEEPER } from './flows.js';

const PATIENCE_MS = 120_000;
/** Lets Braid record the last answers, and lets Temporal's namespace cache take in a new retention. */
const SETTLE_MS = 5000;

async function until(what, holds) {
  for (const deadline = Date.now() + PATIENCE_MS; !(await holds()); await sleep(100)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
  }
}

/** Returns what the test needs to know: the runs, the schedules, and the keyed requests with their first answers. */
export async function play(api, ledger) {
  const [runs, keyed] = [{}, {}];
  const heldCalls = () => ledger.calls.filter(({ fate }) => fate === 'held').length;

  async function postWithKey(key, path, body) {
    // A run's link to Temporal UI has a port in it.
    const { temporal_url: _link, ...answer } = await api.post(path, body, key);
    keyed[key] = { path, body, answer };
    return answer;
  }

  async function start(name, { input, expected, held: _held, fails = false, ...workflow }) {
    await api.post('/workflows', { name, ...workflow });
    const body = { workflow: name, input };
    const { id } = await (name === 'loop' ? postWithKey('start', '/runs', body) : api.post('/runs', body));
    runs[name] = { id, status: fails ? 'failed' : 'running', expected };
    if (fails) await api.get(`/runs/${id}?wait_seconds=60`);
  }

  // A workflow that closed now could still get Temporal's default retention, and be deleted a day later.
  await sleep(SETTLE_MS);
  for (const workflow of CALLEES) await api.post('/workflows', workflow);
  for (const [name, run] of Object.entries(RUNS)) await start(name, run);
  await postWithKey('event', `/runs/${runs.events.id}/events/paid`, { part: 'first' });
  await api.post(`/runs/${runs.events.id}/events/early`, { part: 'early' });
  const held = Object.values(RUNS).reduce((sum, run) => sum + (run.held ?? 0), 0);
  await until(`${held} held calls`, () => heldCalls() === held);
  await until('two approvals', async () => (await api.get('/approvals')).items.length === 2);

  // One schedule is due at every age of the recording, and the other at none.
  const schedule = { workflow_id: 'tick', timezone: 'UTC' };
  const ticking = await api.post('/schedules', { ...schedule, run_at: '* * * * * *' });
  const distant = await postWithKey('schedule', '/schedules', { ...schedule, run_at: '0 0 9 1 1 * 2099' });
  await until('an execution', () => heldCalls() === held + 1);
  const { items } = await api.get(`/schedules/${ticking.id}/executions`);
  const execution = items.find(({ state }) => state === 'running');

  await start('sleeping-loop', SLEEPER);
  await until('the loop to sleep', () => ledger.calls.some(({ name }) => name === 'sleeping-loop 1'));
  await sleep(SETTLE_MS);
  for (const [name, { id, status }] of Object.entries(runs)) {
    if ((await api.get(`/runs/${id}`)).status !== status) throw new Error(`The run "${name}" is not ${status}.`);
  }
  if (heldCalls() !== held + 1) throw new Error('More calls are in flight than the workflows declare.');
  return { runs, keyed, schedules: { ticking: ticking.id, distant: distant.id, execution } };
}

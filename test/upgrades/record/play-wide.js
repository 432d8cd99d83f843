import { CALLEES } from '../wide/callees.js';
import { CHILDREN } from '../wide/children.js';
import { KEYS } from '../wide/keys.js';
import { LIMITS } from '../wide/limits.js';
import { NODES } from '../wide/nodes.js';
import { OPEN } from '../wide/open.js';
import { randomGraphs } from '../wide/random.js';
import { RETRIED } from '../wide/retried.js';
import { TICKS } from '../wide/ticks.js';
import { WAITS } from '../wide/waits.js';
import { settle, until, WAIT } from './waiting.js';
import { startWorkspace } from './workspace.js';

/**
 * A scenario is a workflow with a `play`, which says how to run it:
 * - `ends`: the status that it must end with. Default: `completed`; `running` leaves it open.
 * - `plan(stage)`: more options for `Braid.start`.
 * - `during(stage, id)`: what is done to the run from outside.
 * - `retries`: for each further run of it, the statuses that its retries must end with. Those that are to fail are
 *   made while calls still fail.
 */
const SCENARIOS = [
  ...NODES,
  ...KEYS,
  ...CHILDREN,
  ...WAITS,
  ...LIMITS,
  ...TICKS,
  ...RETRIED,
  ...randomGraphs(36),
  ...OPEN,
];

async function expectStatus(braid, id, wanted) {
  const { status, error } = await braid.runs.get(id, wanted === 'running' ? {} : WAIT);
  console.log(`${id}: ${status}`);
  if (status !== wanted) throw new Error(`${id} should be ${wanted}, but is ${status}. ${error?.message ?? ''}`);
}

async function run(stage, { name, play: { ends = 'completed', plan, during } = {} }) {
  const { id } = await stage.braid.start({ workflow: name, ...plan?.(stage) });
  await during?.(stage, id);
  await expectStatus(stage.braid, id, ends);
  return id;
}

async function retry({ braid }, id, statuses) {
  for (const status of statuses) {
    ({ id } = await braid.runs.retry(id));
    await expectStatus(braid, id, status);
  }
  return id;
}

/** Makes the runs of the wide set, and resolves to its workflows. */
export async function playWide({ braid, home, url, calls, mend }) {
  const called = (id, does) => until(() => calls.some(({ run, input }) => run.startsWith(id) && input.does === does));
  const stage = { braid, url, called, workspace: await startWorkspace(braid, home) };
  const workflows = [...CALLEES, ...SCENARIOS].map(({ play: _play, ...workflow }) => workflow);
  for (const workflow of workflows) await braid.workflows.register(JSON.stringify(workflow));

  const onceMended = [];
  for (const scenario of SCENARIOS) {
    await run(stage, scenario);
    for (const statuses of scenario.play?.retries ?? []) {
      const failing = statuses.filter((status) => status === 'failed');
      onceMended.push([await retry(stage, await run(stage, scenario), failing), statuses.slice(failing.length)]);
    }
  }
  await settle();
  mend();
  for (const [id, statuses] of onceMended) await retry(stage, id, statuses);
  await settle();
  return workflows;
}

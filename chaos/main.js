// Drives runs through a production setup while killing its parts, then judges what happened. See docs/reliability.md.
import { Client as TemporalClient, Connection } from '@temporalio/client';
import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startCluster } from '../test/support/cluster.js';
import { query } from '../test/support/postgres.js';
import { Client } from './client.js';
import { injectFaults, planFaults } from './faults.js';
import { Job, KINDS } from './jobs.js';
import { startLedger } from './ledger.js';
import { randomOf } from './random.js';
import { driveTicks } from './ticks.js';
import { countCalls, judgeJob, judgeKeys, PROMISES } from './verdicts.js';
import { workflowsFor } from './workflows.js';

const { values: flags } = parseArgs({
  options: { short: { type: 'boolean' }, seed: { type: 'string', default: '1' } },
});
const SIZE = flags.short ? { share: 0.1, kills: 8, spanMs: 32_000 } : { share: 1, kills: 40, spanMs: 240_000 };
/** A run that has not ended this long after the last fault is stuck. */
const SETTLE_MS = 180_000;

const began = Date.now();
const say = (news) => console.error(`${((Date.now() - began) / 1000).toFixed(1).padStart(6)} s  ${news}`);

async function drive(job, driver) {
  try {
    await driver(job);
    job.show('*');
  } catch (error) {
    const isLost = error.name === 'AbortError' || / answered 404/.test(error.message);
    job.problem = [isLost ? 'stuck' : 'wrong', error.message];
  }
}

/** Child runs and Braid's own workflows too, as the store and Temporal each see them. */
async function leftOpen(cluster, client) {
  const connection = await Connection.connect({ address: cluster.temporal.address });
  let open;
  const isQuiet = async () => {
    open = (await client.get('/runs?status=running&include_children=true')).items.map(({ id }) => id);
    const running = "ExecutionStatus = 'Running' AND WorkflowType != 'braidRetention'";
    for await (const { workflowId } of new TemporalClient({ connection }).workflow.list({ query: running }))
      open.push(workflowId);
    return open.length === 0;
  };
  await client.until(isQuiet).catch((error) => (open ??= [error.message]));
  await connection.close();
  return open.map((id) => ['stuck', `${id} is still open`]);
}

function healthOf(roles, client) {
  return [
    ...roles
      .filter(({ crashes }) => crashes > 0)
      .map(({ command }) => ['health', `A braid ${command} ended by itself`]),
    ...client.internalErrors.map((request) => ['health', `${request} answered 500`]),
  ];
}

async function saveEvidence(roles, ledger) {
  const folder = await mkdtemp(join(tmpdir(), 'braid-chaos-'));
  await writeFile(join(folder, 'ledger.jsonl'), ledger.deliveries.map((call) => JSON.stringify(call)).join('\n'));
  for (const [index, { command, lines }] of roles.entries())
    await writeFile(join(folder, `${command}-${index}.log`), lines.join('\n'));
  console.log(`The ledger and the logs are in ${folder}.`);
}

async function run(cluster, ledger) {
  const patience = new AbortController();
  const client = new Client(cluster.apis, patience.signal);
  for (const workflow of workflowsFor(ledger.url)) await client.post('/workflows', workflow);

  const plan = planFaults(randomOf(flags.seed, 'faults'), SIZE.kills, SIZE.spanMs);
  const faults = injectFaults(cluster, plan, say).then(() => {
    setTimeout(() => patience.abort(), SETTLE_MS).unref();
    return Date.now();
  });
  const kinds = KINDS.flatMap((kind) => Array(Math.round(kind[2] * SIZE.share)).fill(kind));
  const started = randomOf(flags.seed, 'jobs')
    .shuffled(kinds)
    .map(async ([kind, workflow, , driver], index) => {
      await sleep((index * SIZE.spanMs) / kinds.length);
      const job = new Job(`job-${index}`, kind, workflow, { client, ledger });
      await drive(job, driver);
      return job;
    });
  const ticks = new Job('ticks', 'recurring schedule', 'tick', { client, ledger });
  const [healedAt, , ...jobs] = await Promise.all([faults, drive(ticks, () => driveTicks(ticks, faults)), ...started]);
  const settledMs = Date.now() - healedAt;

  const open = await leftOpen(cluster, client);
  const roles = [...cluster.apis, ...cluster.workers];
  const ofJobs = [...jobs, ticks].flatMap((job) =>
    (job.problem ? [job.problem] : judgeJob(job, ledger.of(job.id))).map(([promise, what]) => [
      promise,
      `${job.id} (${job.kind}, ${job.runId ?? 'no run id'}): ${what}`,
    ]),
  );
  const broken = [...ofJobs, ...open, ...judgeKeys(ledger.deliveries), ...healthOf(roles, client)];

  const [{ count }] = await query(cluster.postgres.url, 'select count(*) from braid_runs');
  const { calls, repeats } = countCalls(ledger.deliveries);
  const kills = [...new Set(plan.map(({ victim }) => victim))].map(
    (name) => `${name} ${plan.filter(({ victim }) => victim === name).length}`,
  );
  console.log(`Seed ${flags.seed}: ${jobs.length} runs and ${ticks.expected.length} firings, ${count} runs in all.`);
  console.log(`${plan.length} kills: ${kills.sort().join(', ')}.`);
  console.log(`${calls} calls, and ${repeats} repeats of calls that were in flight at a fault.`);
  console.log(`All had ended ${Math.round(settledMs / 1000)} s after the last restart.`);
  for (const [name, promise] of Object.entries(PROMISES)) {
    const cases = broken.filter(([which]) => which === name);
    console.log(cases.length === 0 ? `kept    ${promise}` : `BROKEN  ${promise}: ${cases.length} cases`);
    for (const [, what] of cases.slice(0, 10)) console.log(`          ${what}`);
  }
  if (broken.length > 0) await saveEvidence(roles, ledger);
  return broken.length === 0;
}

const ledger = await startLedger(randomOf(flags.seed, 'ledger'));
const cluster = await startCluster({ apis: 2, workers: 3 });
try {
  say('Postgres, Temporal, 2 APIs and 3 workers are up');
  process.exitCode = (await run(cluster, ledger)) ? 0 : 1;
} finally {
  ledger.close();
  await cluster.stop();
}
process.exit();

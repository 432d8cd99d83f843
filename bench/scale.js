// Whether a batch's cost per item, the server's memory and Temporal's histories stay flat as the batch grows.
// Usage: node bench/scale.js standard|express SIZE… [--steps 3]
import { Client, Connection } from '@temporalio/client';
import { execFile } from 'node:child_process';
import { parseArgs, promisify } from 'node:util';
import { startTemporal } from '../dist/cli/embedded/temporal.js';
import { startBraid } from './harness/braid.js';
import { figure, printTable } from './harness/figures.js';
import { onExit, scratchFolder, staged, startTarget, timed } from './harness/stage.js';
import { ITEM_STEPS } from './peers/work.js';

const { values, positionals } = parseArgs({ allowPositionals: true, options: { steps: { type: 'string' } } });
const [mode, ...sizes] = positionals;
const steps = Number(values.steps ?? ITEM_STEPS);
const WARM_UP = { standard: 300, express: 2000 };
if (!(mode in WARM_UP) || sizes.length === 0) throw new Error('Usage: node bench/scale.js standard|express SIZE…');

function watchMemory(pid) {
  let peakKib = 0;
  const sample = async () => {
    const { stdout } = await promisify(execFile)('ps', ['-o', 'rss=', '-p', `${pid}`]);
    peakKib = Math.max(peakKib, Number(stdout));
  };
  const timer = setInterval(() => void sample(), 250);
  return () => (clearInterval(timer), peakKib / 1024);
}

/** Runs a one-second delay every few seconds, and gives the longest that one took. */
function watchTimers(braid) {
  const definition = { tasks: { wait: { uses: 'utils/delay', with: { duration: '1s' } } } };
  const times = [];
  const sample = () => times.push(timed(() => braid.call('POST', '/runs', { definition, wait_seconds: 3600 })));
  const timer = setInterval(sample, 5000);
  sample();
  return async () => (clearInterval(timer), Math.max(...(await Promise.all(times))) / 1000);
}

/** Of the run and its crews. An item's own history does not depend on the batch. */
async function longestHistory(client, runId) {
  let longest = (await client.workflow.getHandle(runId).describe()).historyLength;
  for await (const crew of client.workflow.list({
    query: `WorkflowType = 'braidCrew' AND WorkflowId STARTS_WITH '${runId}.'`,
  })) {
    longest = Math.max(longest, crew.historyLength);
  }
  return longest;
}

await staged(async () => {
  const target = await startTarget();
  const temporal = await startTemporal({ dataDir: await scratchFolder(), port: 0, ui: false });
  onExit(temporal.stop);
  const connection = await Connection.connect({ address: temporal.address });
  onExit(() => connection.close());
  const braid = await startBraid(target, { TEMPORAL_ADDRESS: temporal.address }, steps);
  await braid[mode].batch(WARM_UP[mode]);

  const rows = [];
  for (const items of sizes.map(Number)) {
    const endWatches = [watchMemory(braid.pid), watchMemory(temporal.pid), watchTimers(braid)];
    let run;
    const ms = await target.time(items * steps, async () => (run = await braid[mode].batch(items)));
    const peaks = await Promise.all(endWatches.map(async (end) => end()));
    const history = await longestHistory(new Client({ connection }), run.id);
    rows.push([items, ms / 1000, ms / items, ...peaks, history].map(figure));
    console.error(rows.at(-1).join('  '));
  }
  printTable(
    [`${mode} items`, 'seconds', 'ms an item', 'Braid, MiB', 'Temporal, MiB', 'a 1 s delay, s', 'longest history'],
    rows,
  );
});

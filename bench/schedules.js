// With many schedules on the server: how long a page of 500 takes, and how soon after its time an execution starts.
// Usage: npm run build && node bench/schedules.js [SCHEDULES]
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startTemporal } from '../dist/cli/embedded/temporal.js';
import { Braid, defineNode, z } from '../dist/src/index.js';
import { startWorker } from '../dist/workers/worker.js';
import { figure, median } from './harness/figures.js';
import { inParallel, onExit, scratchFolder, staged } from './harness/stage.js';

const SCHEDULES = Number(process.argv[2] ?? 5000);
const CREATED_AT_ONCE = 10;
const SAMPLES = 20;
const ZONES = ['America/New_York', 'Europe/Berlin', 'Asia/Kolkata', 'Australia/Lord_Howe', 'UTC'];

function report(what, samples) {
  console.log(`${what}: median ${figure(median(samples))} ms, worst ${figure(Math.max(...samples))} ms`);
}

const lateness = [];
const mark = defineNode({
  type: 'bench/mark',
  description: 'Notes how late it runs.',
  input: z.object({ due: z.string() }),
  output: z.object({}),
  run: ({ due }) => void lateness.push(Date.now() - Date.parse(due)),
});

async function createAll(braid) {
  // Weekly, three days from now, so that none fires while the benchmark runs.
  const weekday = (new Date().getUTCDay() + 3) % 7;
  const startedAt = performance.now();
  await inParallel(SCHEDULES, CREATED_AT_ONCE, (n) =>
    braid.schedules.create({
      workflow_id: 'mark',
      run_at: `${n % 60} ${Math.floor(n / 60) % 24} * * ${weekday}`,
      timezone: ZONES[n % ZONES.length],
      label: `Job ${n}`,
      params: { n },
    }),
  );
  const { client } = braid.core.temporal;
  while ((await client.workflow.count('WorkflowType="braidScheduleSync" and ExecutionStatus="Running"')).count > 0)
    await sleep(200);
  const seconds = (performance.now() - startedAt) / 1000;
  const { count } = await client.workflowService.countSchedules({ namespace: 'default' });
  console.log(`${SCHEDULES} created in ${seconds.toFixed(0)} s; Temporal has ${String(count)}`);
}

async function timeLists(braid) {
  const samples = [];
  for (let sample = 0; sample < SAMPLES; sample++) {
    const startedAt = performance.now();
    const offset = (sample * 500) % SCHEDULES;
    const { count } = await braid.schedules.tool({ action: 'list_tasks', limit: 500, offset });
    samples.push(performance.now() - startedAt);
    if (count !== Math.min(500, SCHEDULES - offset)) throw new Error(`The page has ${count} schedules.`);
  }
  report('list_tasks of 500', samples);
}

async function timeStarts(braid) {
  const { id } = await braid.schedules.create({ workflow_id: 'mark', run_at: '*/3 * * * * *', overlap: 'parallel' });
  while (lateness.length < SAMPLES) await sleep(200);
  await braid.schedules.cancel(id);
  report('from its time until its first task runs', lateness);
}

await staged(async () => {
  const dataDir = await scratchFolder();
  const temporal = await startTemporal({ dataDir, port: 0, ui: false });
  onExit(temporal.stop);
  const braid = await Braid.connect({
    database: join(dataDir, 'braid.db'),
    temporal: { address: temporal.address },
    nodes: [mark],
  });
  onExit(() => braid.close());
  const worker = await startWorker(braid);
  onExit(worker.stop);
  await braid.workflows.register({
    name: 'mark',
    tasks: { mark: { uses: 'bench/mark', with: { due: '${{ run.scheduled_at }}' } } },
  });
  await createAll(braid);
  await timeLists(braid);
  await timeStarts(braid);
});

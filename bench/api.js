// How long the main routes take, on small and large inputs. Server, worker and caller share this process.
// Usage: npm run build && node bench/api.js
import { mkdtemp, rm } from 'node:fs/promises';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { startApi, startWorker } from '../dist/api/index.js';
import { startTemporal } from '../dist/cli/embedded/temporal.js';
import { Braid } from '../dist/src/index.js';

const home = await mkdtemp(join(tmpdir(), 'braid-bench-'));
const temporal = await startTemporal({ dataDir: home, port: 0, ui: false });
const braid = await Braid.connect({ database: join(home, 'braid.db'), temporal: { address: temporal.address } });
const worker = await startWorker(braid);
const api = await startApi(braid, { host: '127.0.0.1', port: 0, apiKey: 'bench' });

async function call(path, body) {
  const request = { method: body ? 'POST' : 'GET', headers: { authorization: 'Bearer bench' }, body };
  const response = await fetch(`${api.url}/api/v1${path}`, request);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Prints the median wall time, and this process's CPU time, which other load on the machine changes less. */
async function time(what, times, request) {
  const samples = [];
  const before = process.cpuUsage();
  let answer;
  while (samples.length < times) {
    const startedAt = performance.now();
    answer = await request();
    samples.push(performance.now() - startedAt);
  }
  const { user, system } = process.cpuUsage(before);
  const median = samples.sort((a, b) => a - b)[times >> 1];
  console.log(`${what}: ${median.toFixed(1)} ms, CPU ${((user + system) / 1000 / times).toFixed(1)} ms`);
  return answer;
}

const tasksOf = (count, uses) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`t${n}`, { uses }]));
const rows = Array.from({ length: 100_000 }, (_, id) => ({ id, note: 'x'.repeat(80) }));
const start = (workflow, more) => JSON.stringify({ workflow, wait_seconds: 600, ...more });

try {
  console.log(`${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);
  await call('/workflows', JSON.stringify({ name: 'one', tasks: tasksOf(1, 'utils/set') }));
  await call('/workflows', JSON.stringify({ name: 'waits', tasks: tasksOf(1, 'utils/wait_for_event') }));
  const wide = JSON.stringify({ name: 'wide', tasks: tasksOf(2000, 'utils/set') });
  await time('register 2,000 tasks', 3, () => call('/workflows', wide));

  const small = await time('run of one task, to its end', 60, () => call('/runs', start('one')));
  await time('subflow tool', 20, () => call('/tools/subflow', '{"workflow_path":"one"}'));
  const heavyStart = start('one', { input: { rows } });
  const heavy = await time('run with a 10 MB input', 3, () => call('/runs', heavyStart));
  const large = await time('run of 2,000 tasks', 3, () => call('/runs', start('wide')));
  const open = await call('/runs', start('waits', { wait_seconds: 0 }));

  for (const [what, { id }] of Object.entries({ small, open, '10 MB': heavy, '2,000 tasks': large })) {
    const times = id === small.id || id === open.id ? 100 : 10;
    await time(`get run (${what})`, times, () => call(`/runs/${id}`));
    await time(`inspect records (${what})`, times, () => call(`/runs/${id}/inspect?view=records`));
    await time(`get task (${what})`, times, () => call(`/runs/${id}/tasks/t0`));
  }
  await time('list 50 runs', 100, () => call('/runs'));
  await time('send an event', 100, () => call(`/runs/${open.id}/events/other`, '{}'));
} finally {
  await api.close();
  await worker.stop();
  await braid.close();
  await temporal.stop();
  await rm(home, { recursive: true, force: true });
}

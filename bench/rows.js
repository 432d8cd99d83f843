// Whether an express batch over a CSV keeps its time per row and its memory as the file grows. With --kill, it also kills
// Braid during the load and during the run, and then retries the batch.
// Usage: node bench/rows.js SIZE… [--kill]      DATABASE_URL selects Postgres.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startTemporal } from '../dist/cli/embedded/temporal.js';
import { Braid } from '../dist/src/index.js';
import { CLI } from './harness/braid.js';
import { figure, printTable } from './harness/figures.js';
import { onExit, range, scratchFolder, staged, timed } from './harness/stage.js';

const { values, positionals } = parseArgs({ allowPositionals: true, options: { kill: { type: 'boolean' } } });
if (positionals.length === 0) throw new Error('Usage: node bench/rows.js SIZE… [--kill]');
const LANES = 100;
const WARM_UP = 2000;
const FAIL_EVERY = 1000;
const FOREVER = { waitSeconds: 86_400 };

const ROW = {
  express: true,
  inputs: { url: { type: 'string' }, id: { type: 'integer' }, amount: { type: 'number' }, active: { type: 'boolean' } },
  tasks: {
    sync: {
      uses: 'tools/http',
      with: { url: '${{ inputs.url }}/${{ inputs.id }}', method: 'POST', body: { amount: '${{ inputs.amount }}' } },
    },
  },
  outputs: { response: '${{ tasks.sync.output.status_code }}' },
};
const batchOver = (items, url) => ({
  tasks: {
    each: {
      uses: 'tools/batch_subflow',
      with: {
        workflow_path: 'row.json',
        items,
        input_data: { url },
        max_concurrency: LANES,
        return_node_outputs: false,
      },
    },
  },
});

async function* csvOf(rows) {
  yield Buffer.from('ID,Name,Email,Amount,Active\r\n');
  const lineOf = (id) => `${id},"Müller, No. ${id}",c${id}@example.com,${id % 9973}.25,true\r\n`;
  for (let start = 0; start < rows; start += 1000)
    yield Buffer.from(
      range(Math.min(1000, rows - start))
        .map((offset) => lineOf(start + offset))
        .join(''),
    );
}

/** Counts each row's calls, and notes a row that comes again under another idempotency key. */
async function startCrm(rows) {
  const crm = { calls: new Uint8Array(rows), total: 0, newKeys: 0, refuses: () => false };
  const keys = new Uint32Array(rows);
  const server = createServer((request, response) => {
    const id = Number(request.url.slice(1));
    const key = Number.parseInt(request.headers['idempotency-key'].replace(/[^\da-f]/g, '').slice(0, 8), 16);
    if (crm.calls[id]++ > 0 && keys[id] !== key) crm.newKeys++;
    keys[id] = key;
    crm.total++;
    request.resume().on('end', () => response.writeHead(crm.refuses(id) ? 422 : 204).end());
  });
  server.keepAliveTimeout = 600_000;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onExit(() => (server.close(), server.closeAllConnections()));
  return Object.assign(crm, { url: `http://127.0.0.1:${server.address().port}` });
}

/** A worker in a process of its own, so that its memory is its own and it can be killed. */
function workerOf(folder, env) {
  let child;
  let peakKib = 0;
  const start = () => {
    const args = [CLI, 'worker', '--workflows', folder, '--allow-host', '127.0.0.1'];
    child = spawn(process.execPath, args, { cwd: folder, env, stdio: ['ignore', 'ignore', 'inherit'] });
    // With no worker the benchmark would wait for ever, so it ends as if it were interrupted.
    child.once('exit', () => child.killed || process.kill(process.pid, 'SIGTERM'));
  };
  const kill = () => child.kill('SIGKILL') && once(child, 'exit');
  const sample = () =>
    execFile('ps', ['-o', 'rss=', '-p', `${child.pid}`], (_error, rss) => (peakKib = Math.max(peakKib, Number(rss))));
  const timer = setInterval(sample, 250);
  start();
  onExit(() => (clearInterval(timer), kill()));
  return {
    restart: async () => (await kill(), start()),
    /** The most memory since the last call. */
    peakMib() {
      const mib = peakKib / 1024;
      peakKib = 0;
      return mib;
    },
  };
}

function check(holds, message) {
  if (!holds) throw new Error(message);
}

async function until(condition) {
  while (!(await condition())) await sleep(20);
}

await staged(async () => {
  const folder = await scratchFolder();
  await writeFile(join(folder, 'row.json'), JSON.stringify(ROW));
  const temporal = await startTemporal({ dataDir: await scratchFolder(), port: 0, ui: false });
  onExit(temporal.stop);
  await mkdir(join(folder, '.braid'));
  const database = process.env.DATABASE_URL ?? join(folder, '.braid', 'braid.db');
  const braid = await Braid.connect({ database, temporal: { address: temporal.address }, workflows: folder });
  onExit(() => braid.close());
  const env = { ...process.env, TEMPORAL_ADDRESS: temporal.address, BRAID_LOG_LEVEL: 'error' };
  const worker = workerOf(folder, env);

  async function begin(rows) {
    const crm = await startCrm(rows);
    const file = await braid.files.save(csvOf(rows), { name: 'customers.csv', type: 'text/csv' });
    return { crm, start: () => braid.start({ definition: batchOver(file, crm.url) }) };
  }

  async function timeRows(rows) {
    const { crm, start } = await begin(rows);
    let loadMs;
    const ms = await timed(async () => {
      const { id } = await start();
      loadMs = await timed(() => until(() => crm.total > 0));
      const { status, error } = await braid.runs.get(id, FOREVER);
      check(status === 'completed', error?.message);
    });
    check(
      crm.calls.every((calls) => calls === 1),
      'A row was skipped or repeated.',
    );
    return [rows, loadMs / 1000, ms / 1000, ms / rows, worker.peakMib()];
  }

  async function killAndRetry(rows) {
    const { crm, start } = await begin(rows);
    crm.refuses = (id) => id % FAIL_EVERY === 0;
    const { id } = await start();
    await until(() => braid.batches.get(id, 'each').catch(() => undefined));
    check(crm.total === 0, 'The load ended before the kill. Use more rows.');
    await worker.restart();
    await until(() => crm.total > rows / 2);
    await worker.restart();
    await braid.runs.get(id, FOREVER);
    const repeated = crm.total - rows;
    check(!crm.calls.includes(0), 'A row was skipped.');
    check(repeated <= LANES && crm.newKeys === 0, 'A row that had finished was repeated.');

    const { refuses } = crm;
    crm.refuses = () => false;
    crm.calls.fill(0);
    const retryMs = await timed(async () => {
      const { status, error } = await braid.runs.retry(id, FOREVER);
      check(status === 'completed', error?.message);
    });
    check(
      crm.calls.every((calls, row) => calls === Number(refuses(row))),
      'The retry did not take just the failed rows.',
    );
    return [rows, repeated, Math.ceil(rows / FAIL_EVERY), retryMs / 1000, worker.peakMib()];
  }

  async function report(headings, measure) {
    const lines = [];
    for (const rows of positionals.map(Number)) lines.push((await measure(rows)).map(figure));
    printTable(headings, lines);
  }
  await timeRows(WARM_UP);
  await report(['rows', 'load, s', 'all, s', 'ms a row', 'worker, MiB'], timeRows);
  if (values.kill)
    await report(['rows', 'calls in flight, made again', 'rows retried', 'retry, s', 'worker, MiB'], killAndRetry);
});

// Moves a large file from one server to another while small runs go on beside it, and offers two that are too large.
// Usage: node bench/files.js [--mib 1024] [--store sqlite|postgres]
// The endless response is tried only at the full size, since Braid must take that much of it before it can refuse.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import Sqlite from 'better-sqlite3';
import pg from 'pg';
import { LIMITS } from '../dist/src/values/limits.js';
import { startPostgres } from '../test/support/postgres.js';
import { peakMemoryMb } from '../test/support/role.js';
import { startBraid } from './harness/braid.js';
import { figure, printTable, spread } from './harness/figures.js';
import { onExit, staged, startScript, startTarget, timed } from './harness/stage.js';

const MEMORY_GOAL_MB = 500;
const COUNT_CHUNKS = 'select count(*) as chunks from braid_file_chunks';
const { values } = parseArgs({ options: { mib: { type: 'string' }, store: { type: 'string' } } });
const size = values.mib ? Number(values.mib) * 2 ** 20 : LIMITS.storedFileBytes;

/** Each gives its `DATABASE_URL`, and a way to count the chunks that it holds. */
const STORES = {
  sqlite() {
    const chunks = ({ folder }) => {
      const db = new Sqlite(join(folder, '.braid', 'braid.db'), { readonly: true });
      const count = db.prepare(COUNT_CHUNKS).pluck().get();
      db.close();
      return count;
    };
    return { url: '', chunks };
  },
  async postgres() {
    const postgres = await startPostgres();
    onExit(() => postgres.stop());
    const pool = new pg.Pool({ connectionString: postgres.url });
    onExit(() => pool.end());
    return { url: postgres.url, chunks: async () => Number((await pool.query(COUNT_CHUNKS)).rows[0].chunks) };
  },
};

const transfer = (from, to) => ({
  tasks: {
    fetch: { uses: 'tools/http', with: { url: from, response: 'file' } },
    send: { uses: 'tools/http', with: { url: to, method: 'PUT', body: '${{ tasks.fetch.output.body }}' } },
  },
  outputs: { hashes: '${{ tasks.send.output.body }}' },
});

/** Runs `work`, which gives a verdict, with one small run after another beside it. */
async function measure(braid, work) {
  const endWatch = peakMemoryMb(braid);
  const times = [];
  let [verdict, isOver] = [undefined, false];
  const bystander = async () => {
    do {
      times.push(await timed(() => braid.run('standard-item', { item: 0 })));
      await sleep(100);
    } while (!isOver);
  };
  const timedWork = timed(async () => (verdict = await work())).finally(() => (isOver = true));
  const [ms] = await Promise.all([timedWork, bystander()]);
  const peak = endWatch();
  if (peak >= MEMORY_GOAL_MB) verdict ??= `over ${MEMORY_GOAL_MB} MB`;
  if (verdict) process.exitCode = 1;
  return [figure(ms / 1000), peak, spread(times), verdict ?? 'ok'];
}

await staged(async () => {
  const target = await startTarget();
  const { greeting: server } = await startScript(new URL('./harness/file-server.js', import.meta.url));
  const rows = [];
  for (const kind of values.store ? [values.store] : Object.keys(STORES)) {
    const store = await STORES[kind]();
    const braid = await startBraid(target, { DATABASE_URL: store.url }, 1);
    const move = (path) =>
      braid.call('POST', '/runs', { definition: transfer(`${server}/${path}`, server), wait_seconds: 3600 });
    const arrives = async (bytes) => {
      const { error, output } = await move(bytes);
      return error?.message ?? (output.hashes.taken === output.hashes.sent ? undefined : 'the bytes differ');
    };
    const isRefused = async (path) => {
      const before = await store.chunks(braid);
      const { status, error } = await move(path);
      if (!error?.message.includes('limit for one file')) return `not refused: ${error?.message ?? status}`;
      return (await store.chunks(braid)) === before ? undefined : 'chunks were left behind';
    };
    const cases = {
      'no file': () => sleep(3000),
      [`${size / 2 ** 20} MiB`]: () => arrives(size),
      'one byte over the limit': () => isRefused(LIMITS.storedFileBytes + 1),
      ...(size === LIMITS.storedFileBytes && { endless: () => isRefused('endless') }),
    };
    await arrives(1);
    for (const [name, work] of Object.entries(cases)) rows.push([kind, name, ...(await measure(braid, work))]);
  }
  printTable(['store', 'case', 'seconds', 'API and worker, MB', 'a small run, ms', 'verdict'], rows);
});

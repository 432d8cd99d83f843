import Sqlite from 'better-sqlite3';
import { sql } from 'kysely';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, describe, test, vi } from 'vitest';
import { z } from 'zod';
import { defineNode } from '../../src/index.js';
import { send, startTestApi, type TestApi } from '../support/api.js';
import { gate, pathsOf, post, range, set, x } from '../support/flows.js';
import { fillableDisk, lockTables, query, startPostgres } from '../support/postgres.js';
import { Role } from '../support/role.js';

/** Longer than the timeout of an activity's heartbeats. */
const OUTAGE_MS = 12_000;
const LARGE = 'x'.repeat(100_000);

// These tests mostly wait, so they all do it at once.
vi.setConfig({ maxConcurrency: 10 });

const postgres = await startPostgres({ fsync: 'off' });
afterAll(() => postgres.stop());

const pragma = (t: TestApi, text: string) => sql.raw(`pragma ${text}`).execute(t.braid.core.store.database.db);
const disconnect = (name) =>
  query(postgres.url, 'select pg_terminate_backend(pid, 30000) from pg_stat_activity where datname = $1', [name]);
const alterDatabase = async ({ settings }: TestApi, change: string) => {
  const name = settings.database.split('/').pop();
  await query(postgres.url, `alter database ${name} ${change}`);
  await disconnect(name);
};

/** Each begins an outage, and resolves to the function that ends it. */
const OUTAGES: Record<string, (t: TestApi) => Promise<() => unknown>> = {
  // Small writes still fit in the pages that the file has, as they do on a real full disk.
  async 'SQLite is full'(t) {
    await pragma(t, 'max_page_count = 1');
    return () => pragma(t, 'max_page_count = 1000000');
  },
  async 'SQLite is locked'(t) {
    const other = new Sqlite(t.settings.database, { timeout: 0 });
    for (; !other.inTransaction; await sleep(5)) await (async () => other.exec('begin immediate'))().catch(() => {});
    return () => other.close();
  },
  async 'Postgres is full'(t) {
    const setFull = await fillableDisk(t.settings.database);
    await setFull(true);
    return () => setFull(false);
  },
  'Postgres is locked': (t) => lockTables(t.settings.database),
  async 'Postgres is read-only'(t) {
    await alterDatabase(t, 'set default_transaction_read_only = on');
    return () => alterDatabase(t, 'reset default_transaction_read_only');
  },
};

describe.concurrent('an outage', () => {
  test.for(Object.keys(OUTAGES))('while %s, calls that end wait to be saved', async (outage, { expect }) => {
    const t = await startTestApi(outage.startsWith('Postgres') ? { database: await postgres.createDatabase() } : {});
    const begun = gate();
    const server = await t.serve(async ({ path }) => {
      await begun.opened;
      return { status: path.endsWith('refused') ? 402 : 200, body: { text: LARGE } };
    });
    const paths = ['/express/paid', '/express/refused', '/standard/paid', '/standard/refused'];
    const runs = await Promise.all(
      paths.map((path) =>
        t.start({
          express: path.startsWith('/express'),
          tasks: { call: post(server, path, {}, { on_error: 'continue' }) },
          outputs: { size: x('size(tasks.call.output.body.text)') },
        }),
      ),
    );
    await expect.poll(() => server.inFlight).toBe(paths.length);
    const health = async () => (await send('GET', `${t.url}/health`)).body.code ?? 'ok';

    const end = await OUTAGES[outage](t);
    try {
      begun.open();
      const [refused] = await Promise.all([
        t.post('/runs', { definition: { tasks: { a: set() } }, input: { text: LARGE } }),
        expect.poll(health).toBe('STORE_UNAVAILABLE'),
        sleep(OUTAGE_MS),
      ]).finally(end);
      expect([refused.status, refused.body.code]).toEqual([503, 'STORE_UNAVAILABLE']);
      // A connection that the outage closed can still fail one read, so these go through the retries of `poll`.
      const read = () => Promise.all(runs.map(({ id }) => t.braid.runs.get(id)));
      await expect.poll(async () => (await read()).some(({ status }) => status === 'running')).toBe(false);
      const ended = await read();
      expect(pathsOf(server).sort()).toEqual(paths);
      expect(ended.map(({ output }) => output)).toEqual(paths.map(() => ({ size: LARGE.length })));
      await expect.poll(health).toBe('ok');
    } finally {
      await t.close();
    }
  });

  test('a worker that thaws does not make the calls that others have made for it', async ({ expect }) => {
    const t = await startTestApi({ database: await postgres.createDatabase() });
    const { database, temporal } = t.settings;
    const env = { DATABASE_URL: database, TEMPORAL_ADDRESS: temporal.address, TEMPORAL_TASK_QUEUE: temporal.taskQueue };
    const frozen = new Role('worker', { ...env, BRAID_ALLOW_HOSTS: '127.0.0.1' }, t.home);
    try {
      const server = await t.serve();
      await frozen.start();
      // Temporal hands calls to the polls that the worker has open when it freezes.
      await sleep(500);
      process.kill(frozen.pid, 'SIGSTOP');
      const tasks = Object.fromEntries(range(12).map((index) => [`call${index}`, post(server, `/${index}`)]));
      expect((await t.run({ tasks })).status).toBe('completed');
      process.kill(frozen.pid, 'SIGCONT');
      await sleep(1000);
      await frozen.kill('SIGTERM');
      expect(server.requests).toHaveLength(12);
    } finally {
      await frozen.kill();
      await t.close();
    }
  });

  test.for(['standard', 'express'])('a %s task that needs the store waits for it', async (mode, { expect }) => {
    const calls = [];
    const paid = defineNode({
      type: 'test/paid',
      description: 'Costs a dollar.',
      paid: true,
      input: z.object({}),
      output: z.object({}),
      async run(_input, { addCost, run }) {
        calls.push(run.task);
        addCost(1);
        await rename('spend', 'braid', 'away');
        return {};
      },
    });
    const warnings = [];
    const log = { debug() {}, info() {}, error() {}, warn: (fields) => warnings.push(fields) };
    const t = await startTestApi({ nodes: [paid], log });
    // Only these tables are out of reach, so that an express run gets as far as the tasks.
    const rename = (table: string, from: string, to: string) =>
      t.braid.core.store.database.db.schema.alterTable(`${from}_${table}`).renameTo(`${to}_${table}`).execute();
    try {
      for (const table of ['spend', 'schedules']) await rename(table, 'braid', 'away');
      const run = await t.start({
        express: mode === 'express',
        budget_usd: 1,
        tasks: {
          pay: { uses: 'test/paid', retry: 'never' },
          list: { uses: 'tools/schedule', with: { action: 'list_tasks' }, retry: 'never' },
          over: { uses: 'test/paid', after: ['pay', 'list'] },
        },
      });
      const restoreAfter = async (table: string, failures: number) => {
        const isOfTable = ({ run_id, error }) => run_id === run.id && error?.includes(`no such table: braid_${table}`);
        await expect.poll(() => warnings.filter(isOfTable).length).toBeGreaterThanOrEqual(failures);
        await rename(table, 'away', 'braid');
      };
      await restoreAfter('schedules', 1);
      // The budget is first checked, and then charged.
      await restoreAfter('spend', 1);
      await restoreAfter('spend', 2);
      expect([(await t.ended(run)).error, calls]).toMatchObject([{ task: 'over', code: 'BUDGET_EXCEEDED' }, ['pay']]);
    } finally {
      await t.close();
    }
  });
});

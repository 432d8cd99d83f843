import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { openDatabase } from '../../src/store/database.js';
import { firstFormat } from '../../src/store/formats/1.js';
import { startPostgres } from '../support/postgres.js';
import { range } from '../support/flows.js';
import { inBothStores } from './both-stores.js';
import { messagesIn, openingOf, rowCounts } from './rows.js';

// It loads its code first and then waits for the word, so that all open the store in the same instant.
const OPENER = `
  import 'pg';
  import 'better-sqlite3';
  import { openStore } from './dist/src/stores.js';
  console.log('loaded');
  for await (const location of process.stdin) {
    const store = await openStore(String(location));
    await store.spend.payment([{ runId: 'a' }], 1)();
    await store.close();
    console.log('opened');
  }`;

inBothStores(({ open, place }) => {
  test('processes that start together on an empty store all come up', async () => {
    const processes = range(4).map(() => spawn(process.execPath, ['--input-type=module', '-e', OPENER]));
    const ended = processes.map((child) => text(child.stderr));
    const said = () =>
      Promise.all(processes.map((child, n) => Promise.race([once(child.stdout, 'data').then(String), ended[n]])));
    try {
      await said();
      for (const _ of range(5)) {
        const location = await place();
        for (const child of processes) child.stdin.write(location);
        expect(await said()).toEqual(processes.map(() => 'opened\n'));
        expect(await rowCounts(await open(location))).toEqual({ spend: 4 });
      }
    } finally {
      for (const child of processes) child.kill();
    }
  });

  test('a store from a newer Braid is refused and left as it is', async () => {
    const location = await place();
    const store = await open(location);
    await store.runs.open(openingOf('a'));
    await store.database.db.insertInto('braid_format').values({ version: 999 }).execute();
    await expect(open(location)).rejects.toMatchObject({ code: 'STORE_TOO_NEW' });
    expect(await rowCounts(store)).toEqual({ runs: 1, programs: 1 });
  });

  /** A connection to a store of format 1, as a process of 0.1.0 has. */
  async function firstStore(onTestFinished) {
    const location = await place();
    const { db, isPostgres } = await openDatabase(location);
    onTestFinished(() => db.destroy());
    await firstFormat(db, isPostgres);
    const run = (text) => sql.raw(text).execute(db);
    await run('create table braid_format (version integer primary key)');
    await run('insert into braid_format values (1)');
    return { location, db, run };
  }

  test('a process of 0.1.0 that outlives the migration can write to none of its tables', async ({ onTestFinished }) => {
    const { location, db, run } = await firstStore(onTestFinished);
    const tables = (await db.introspection.getTables()).filter(({ name }) => name !== 'braid_format');
    for (const { name } of tables) await run(`delete from ${name} where 1 = 0`);
    await open(location);
    for (const { name } of tables) await expect(run(`delete from ${name} where 1 = 0`)).rejects.toThrow(name);
  });

  test('what 0.1.0 committed and never told Temporal is put in the outbox', async ({ onTestFinished }) => {
    const { location, run } = await firstStore(onTestFinished);
    await run(`insert into waits (id, tree, run_id, task, waiter, event, opened_at, details)
      values ('a.go', 'a', 'a', 'go', 'a', 'go', 0, ''), ('b.go', 'b', 'b', 'go', 'b', 'go', 0, '')`);
    await run(`insert into events values ('sent', 'a', 'a', 'event go', 0, 0, 'null')`);
    await run(
      `insert into schedules (id, uid, revision, synced_revision) values (1, 'behind', 2, 1), (2, 'synced', 2, 2)`,
    );
    await run(`insert into schedule_executions (id, state, first_run_id, checked_at, cancel_requested_at)
      values (7, 'running', 'c', 0, null), (8, 'running', 'd', 5, 6), (9, 'completed', 'e', 0, 6)`);
    expect(await messagesIn(await open(location))).toEqual([
      { kind: 'cancel', target: 'd.execution', subject: null },
      { kind: 'start execution', target: 'c.execution', subject: expect.toSatisfy((id) => Number(id) === 7) },
      { kind: 'sync schedule', target: 'behind', subject: null },
      { kind: 'wake', target: 'a', subject: 'a.go' },
    ]);
  });

  test('a migration that fails halfway leaves nothing of itself', async () => {
    const location = await place();
    const { db } = await openDatabase(location);
    await db.schema.createTable('journal').addColumn('other', 'text').execute();
    await expect(open(location)).rejects.toThrow(/journal.* already exists/);
    expect((await db.introspection.getTables()).map(({ name }) => name)).toEqual(['journal']);
    await db.destroy();
  });
});

test("a migration's statements may be silent for longer than any other", async ({ onTestFinished }) => {
  const postgres = await startPostgres({ fsync: 'off' });
  const { db, longTransaction } = await openDatabase(postgres.url, undefined, 1000);
  onTestFinished(() => db.destroy().then(postgres.stop));
  await longTransaction((trx) => sql`select pg_sleep(2)`.execute(trx));
  await expect(sql`select pg_sleep(60)`.execute(db)).rejects.toThrow('fell silent');
});

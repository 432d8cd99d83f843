import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { openDatabase } from '../../src/store/database.js';
import { range } from '../support/flows.js';
import { inBothStores } from './both-stores.js';
import { openingOf, rowCounts } from './rows.js';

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

  test('a migration that fails halfway leaves nothing of itself', async () => {
    const location = await place();
    const { db } = await openDatabase(location);
    await db.schema.createTable('journal').addColumn('other', 'text').execute();
    await expect(open(location)).rejects.toThrow(/journal.* already exists/);
    expect((await db.introspection.getTables()).map(({ name }) => name)).toEqual(['journal']);
    await db.destroy();
  });
});

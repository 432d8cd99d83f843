import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe } from 'vitest';
import { openStore, type Store } from '../../src/stores.js';
import { startPostgres } from '../support/postgres.js';

export interface Stores {
  /** Where a store could be, but is not yet. */
  place(): Promise<string>;
  /** By default a new one. */
  open(location?: string): Promise<Store>;
  /** One new store, as several processes see it. Two SQLite connections would block this one thread, so there they share one. */
  openShared(count: number): Promise<Store[]>;
}

/** The same tests for SQLite and Postgres. */
export function inBothStores(tests: (stores: Stores) => void) {
  describe.each(['SQLite', 'Postgres'])('%s', (kind) => {
    const opened: Store[] = [];
    let postgres;
    let folder: string;
    let files = 0;
    beforeAll(async () => {
      folder = await mkdtemp(join(tmpdir(), 'braid-store-'));
      if (kind === 'Postgres') postgres = await startPostgres({ fsync: 'off' });
    });
    afterAll(async () => {
      await Promise.all(opened.map((store) => store.close()));
      await postgres?.stop();
      await rm(folder, { recursive: true });
    });
    const place = async () => postgres?.createDatabase() ?? join(folder, `${++files}.db`);
    const open = async (location?: string) => {
      const store = await openStore(location ?? (await place()));
      opened.push(store);
      return store;
    };
    const openShared = async (count: number) => {
      const location = await place();
      const stores = [await open(location)];
      while (stores.length < count) stores.push(postgres ? await open(location) : stores[0]);
      return stores;
    };
    tests({ place, open, openShared });
  });
}

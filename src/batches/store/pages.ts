// A large batch is read and written a little at a time, so that other runs can use the store in between.
import { setImmediate } from 'node:timers/promises';
import type { Json } from '../../values/json.js';
import { giveWay, type Database, type Db } from '../../store/database.js';
import type { BatchItemRow } from '../../store/tables.js';
import type { BatchProgress } from '../lane-rules.js';

const PAGE = 250;

/** Changes a batch's progress, and whatever else `edit` writes, in one transaction. */
export type Transact = <Result>(edit: (progress: BatchProgress, trx: Db) => Promise<Result>) => Promise<Result>;

export interface NewItem {
  value: Json;
  /** Why the item fails without being run. */
  problem?: string;
}

/** Gives a new batch's items, some at a time. Every call gives the same items. */
export type Items = () => AsyncIterable<NewItem[]> | Iterable<NewItem[]>;

/** From `start`, up to but not including `end`. */
export type Span = [start: number, end: number];

/** Pages are spans of positions, and not a limit, because Postgres would sort all the later rows for each page. */
export async function* spansOf(total: number): AsyncGenerator<Span> {
  for (let start = 0; start < total; start += PAGE) {
    // SQLite answers without a turn of the event loop.
    if (start > 0) await setImmediate();
    yield [start, start + PAGE];
  }
}

export function itemsIn(db: Db, batch: string, [start, end]: Span): Promise<BatchItemRow[]> {
  return db
    .selectFrom('braid_batch_items')
    .selectAll()
    .where('batch', '=', batch)
    .where('position', '>=', start)
    .where('position', '<', end)
    .orderBy('position')
    .execute();
}

/** Gives way between one transaction and the next. */
export function paced(database: Database, transact: Transact): Transact {
  let lastMs: number | undefined;
  return async (edit) => {
    if (lastMs !== undefined) await giveWay(database, lastMs);
    const began = performance.now();
    const result = await transact(edit);
    lastMs = performance.now() - began;
    return result;
  };
}

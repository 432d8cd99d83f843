import { sql, type SelectQueryBuilder } from 'kysely';
import type { Json, JsonObject } from '../../values/json.js';
import { idOfItem } from '../../engine/services.js';
import type { Db } from '../../store/database.js';
import type { Tables } from '../../store/tables.js';
import { spansOf } from './pages.js';

export interface ResultFilter {
  /** An item status; `failed` stands for every item that did not succeed, and `succeeded` for the others. */
  status?: string;
  limit: number;
  offset: number;
}

export interface StoredResult {
  /** The item's outputs, with its `index` and `id`. */
  result: JsonObject;
  input: Json;
}

type Matching = SelectQueryBuilder<Tables, 'braid_batch_results', object>;

function matching(db: Db, batch: string, status: string | undefined): Matching {
  const all = db.selectFrom('braid_batch_results').where('batch', '=', batch);
  if (status === 'failed' || status === 'succeeded')
    return all.where('succeeded', '=', sql.lit(Number(status === 'succeeded')));
  return status === undefined ? all : all.where('status', '=', status);
}

/** Each row is looked up by its key, since with a join Postgres may scan the whole of a batch that it has not analysed. */
async function resultsAt(db: Db, batch: string, chosen: Matching): Promise<StoredResult[]> {
  const atPosition = sql`where batch = ${batch} and position = page.position`;
  const rows = await db
    .selectFrom(chosen.select('position').orderBy('position').as('page'))
    .select([
      'position',
      sql<string>`(select outputs from braid_batch_results ${atPosition})`.as('outputs'),
      sql<string>`(select item from braid_batch_items ${atPosition})`.as('item'),
    ])
    .orderBy('position')
    .execute();
  return rows.map(({ position, outputs, item }) => {
    const input = JSON.parse(item) as Json;
    return { result: { index: position, id: idOfItem(input), ...(JSON.parse(outputs) as JsonObject) }, input };
  });
}

export async function readResults(
  db: Db,
  batch: string,
  { status, limit, offset }: ResultFilter,
): Promise<{ items: StoredResult[]; total: number }> {
  const chosen = matching(db, batch, status);
  const { total } = await chosen.select(db.fn.countAll().as('total')).executeTakeFirstOrThrow();
  return { items: await resultsAt(db, batch, chosen.limit(limit).offset(offset)), total: Number(total) };
}

/** In order, a page at a time. `total` is the batch's number of items. */
export async function* allResults(
  db: Db,
  batch: string,
  total: number,
  status?: string,
): AsyncGenerator<StoredResult[]> {
  const chosen = matching(db, batch, status);
  for await (const [start, end] of spansOf(total))
    yield await resultsAt(db, batch, chosen.where('position', '>=', start).where('position', '<', end));
}

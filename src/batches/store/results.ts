import { sql } from 'kysely';
import type { Json, JsonObject } from '../../values/json.js';
import { idOfItem } from '../../engine/services.js';
import type { Db } from '../../store/database.js';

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

export async function readResults(
  db: Db,
  batch: string,
  { status, limit, offset }: ResultFilter,
): Promise<{ items: StoredResult[]; total: number }> {
  let matching = db.selectFrom('braid_batch_results').where('batch', '=', batch);
  if (status === 'failed' || status === 'succeeded')
    matching = matching.where('succeeded', '=', sql.lit(Number(status === 'succeeded')));
  else if (status !== undefined) matching = matching.where('status', '=', status);

  const { total } = await matching.select(db.fn.countAll().as('total')).executeTakeFirstOrThrow();
  const page = matching.select('position').orderBy('position').limit(limit).offset(offset).as('page');
  const rows = await db
    .selectFrom(page)
    .innerJoin('braid_batch_results as r', (join) =>
      join.on('r.batch', '=', batch).onRef('r.position', '=', 'page.position'),
    )
    .innerJoin('braid_batch_items as i', (join) =>
      join.on('i.batch', '=', batch).onRef('i.position', '=', 'page.position'),
    )
    .select(['r.position', 'r.outputs', 'i.item'])
    .orderBy('r.position')
    .execute();
  const items = rows.map(({ position, outputs, item }) => {
    const input = JSON.parse(item) as Json;
    return { result: { index: position, id: idOfItem(input), ...(JSON.parse(outputs) as JsonObject) }, input };
  });
  return { items, total: Number(total) };
}

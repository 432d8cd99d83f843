// A batch's items, and what they take over from the batches that it retries.
import { sql } from 'kysely';
import { canonicalJson, isObject, omit, type Json } from '../../values/json.js';
import type { BatchSpec } from '../../engine/services.js';
import { chunksOf, type Db } from '../../store/database.js';
import type { BatchItemRow } from '../../store/tables.js';

/** Origins follow the items' order, so that saving a group of runs touches one index page, not one page per run. */
export function originOf({ batch, position, origin }: Pick<BatchItemRow, 'batch' | 'position' | 'origin'>): string {
  return origin ?? `${batch}.${position}`;
}

function contentOf({ item: text }: { item: string }, without: string[] = []): string {
  const item = JSON.parse(text) as Json;
  return canonicalJson(without.length > 0 && isObject(item) ? omit(item, without) : item);
}

/**
 * Matches items to those of an earlier batch by content, not position, since the list may have been fetched again. An
 * identical item that succeeded reuses its result; any other match continues the earlier item's run. `seen` holds the
 * origins found in newer batches, and this call adds those of `earlier`.
 */
async function inherit(
  trx: Db,
  { incidental }: BatchSpec,
  earlier: string,
  rows: BatchItemRow[],
  seen: Set<string>,
): Promise<void> {
  const candidates = await trx
    .selectFrom('braid_batch_items as i')
    .leftJoin('braid_batch_results as r', (join) =>
      join.onRef('r.batch', '=', 'i.batch').onRef('r.position', '=', 'i.position'),
    )
    .select(['i.batch', 'i.position', 'i.origin', 'i.item', 'r.succeeded', 'r.incomplete'])
    .where('i.batch', '=', earlier)
    .orderBy('i.position', 'desc')
    .execute();
  const byContent = new Map<string, typeof candidates>();
  for (const candidate of candidates) {
    if (seen.has(originOf(candidate))) continue;
    seen.add(originOf(candidate));
    const content = contentOf(candidate, incidental);
    if (!byContent.get(content)?.push(candidate)) byContent.set(content, [candidate]);
  }
  for (const row of rows) {
    const match = byContent.get(contentOf(row, incidental))?.pop();
    if (!match) continue;
    row.origin = originOf(match);
    const isSame = incidental.length === 0 || contentOf(row) === contentOf(match);
    if (match.succeeded && !match.incomplete && isSame) row.reuses = match.position;
  }
}

async function insertItems(trx: Db, rows: BatchItemRow[]): Promise<void> {
  for (const chunk of chunksOf(rows)) await trx.insertInto('braid_batch_items').values(chunk).execute();
}

/** Copies results from the batch `from` to the items of `to` that reuse a result and do not have it yet. */
async function copyReusedResults(trx: Db, from: string, to: string): Promise<void> {
  await sql`
    insert into braid_batch_results (batch, position, status, succeeded, incomplete, outputs)
    select i.batch, i.position, r.status, r.succeeded, r.incomplete, r.outputs
    from braid_batch_items i join braid_batch_results r on r.batch = ${from} and r.position = i.reuses
    where i.batch = ${to}
    on conflict do nothing`.execute(trx);
}

/** Searches all of `earlier`, newest first: an item can be missing from one list and return, and must not run twice. */
export async function saveItems(trx: Db, spec: BatchSpec, rows: BatchItemRow[], earlier: string[]): Promise<void> {
  const seen = new Set<string>();
  let unmatched = rows;
  for (const from of earlier) {
    if (unmatched.length === 0) break;
    await inherit(trx, spec, from, unmatched, seen);
    await insertItems(
      trx,
      unmatched.filter((row) => row.origin !== null),
    );
    await copyReusedResults(trx, from, spec.id);
    unmatched = unmatched.filter((row) => row.origin === null);
  }
  await insertItems(trx, unmatched);
}

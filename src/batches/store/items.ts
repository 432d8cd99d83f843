// A batch's items, and what they take over from the batches that it retries.
import { sql } from 'kysely';
import { withPlainNumbers } from '../../values/exact.js';
import { canonicalJson, isObject, omit, type Json } from '../../values/json.js';
import { isCredentialOfItem } from '../../engine/retry/credentials.js';
import type { BatchSpec } from '../../engine/services.js';
import { chunksOf, type Db } from '../../store/database.js';
import type { BatchItemRow } from '../../store/tables.js';

type Earlier = Pick<BatchItemRow, 'batch' | 'position' | 'origin' | 'item'>;

/** Origins follow the items' order, so that saving a group of runs touches one index page, not one page per run. */
export function originOf({ batch, position, origin }: Pick<BatchItemRow, 'batch' | 'position' | 'origin'>): string {
  return origin ?? `${batch}.${position}`;
}

function contentOf({ item: text }: { item: string }, without: string[] = []): string {
  // An earlier batch may be from 0.1.0, which kept no exact numbers.
  const item = withPlainNumbers(JSON.parse(text) as Json);
  return canonicalJson(without.length > 0 && isObject(item) ? omit(item, without) : item);
}

function withoutCredentials(row: { item: string }, incidental: string[]): string {
  const item = JSON.parse(contentOf(row, incidental)) as Json;
  return JSON.stringify({ item }, (name, value: Json) => (isCredentialOfItem(name) ? undefined : value));
}

/** Gives each row that has no origin yet one of the candidates with the same name, and returns the candidates left. */
function pair<Candidate extends Earlier>(
  rows: BatchItemRow[],
  candidates: Candidate[],
  nameOf: (row: { item: string }) => string,
  onMatch?: (row: BatchItemRow, match: Candidate) => void,
): Candidate[] {
  const byName = new Map<string, Candidate[]>();
  for (const candidate of candidates) {
    const name = nameOf(candidate);
    if (!byName.get(name)?.push(candidate)) byName.set(name, [candidate]);
  }
  for (const row of rows) {
    const match = row.origin === null ? byName.get(nameOf(row))?.pop() : undefined;
    if (!match) continue;
    row.origin = originOf(match);
    onMatch?.(row, match);
  }
  return [...byName.values()].flat();
}

/**
 * Matches items to those of an earlier batch by content, not position, since the list may have been fetched again. An
 * identical item that succeeded reuses its result; any other match continues the earlier item's run. `seen` holds the
 * origins found in newer batches, and this call adds those of `earlier`. Returns the earlier items with no match.
 */
async function inherit(
  trx: Db,
  { incidental }: BatchSpec,
  earlier: string,
  rows: BatchItemRow[],
  seen: Set<string>,
): Promise<Earlier[]> {
  const candidates = await trx
    .selectFrom('braid_batch_items as i')
    .leftJoin('braid_batch_results as r', (join) =>
      join.onRef('r.batch', '=', 'i.batch').onRef('r.position', '=', 'i.position'),
    )
    .select(['i.batch', 'i.position', 'i.origin', 'i.item', 'r.succeeded', 'r.incomplete'])
    .where('i.batch', '=', earlier)
    .orderBy('i.position', 'desc')
    .execute();
  const unseen = candidates.filter((candidate) => !seen.has(originOf(candidate)));
  for (const candidate of unseen) seen.add(originOf(candidate));
  return pair(
    rows,
    unseen,
    (row) => contentOf(row, incidental),
    (row, match) => {
      const isSame = incidental.length === 0 || contentOf(row) === contentOf(match);
      if (match.succeeded && !match.incomplete && isSame) row.reuses = match.position;
    },
  );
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
  // The newest batch's items come last, since `pair` takes from the end.
  let left: Earlier[] = [];
  for (const from of earlier) {
    if (unmatched.length === 0) break;
    left = [...(await inherit(trx, spec, from, unmatched, seen)), ...left];
    await insertItems(
      trx,
      unmatched.filter((row) => row.origin !== null),
    );
    await copyReusedResults(trx, from, spec.id);
    unmatched = unmatched.filter((row) => row.origin === null);
  }
  // An item with a new credential continues its earlier run, in which only the calls whose own input changed are made again.
  if (unmatched.length > 0 && left.length > 0) pair(unmatched, left, (row) => withoutCredentials(row, spec.incidental));
  await insertItems(trx, unmatched);
}

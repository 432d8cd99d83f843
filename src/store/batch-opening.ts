import { canonicalJson, type Json } from '../definition/json.js';
import { treeOf } from '../engine/ids.js';
import type { BatchSpec } from '../engine/services.js';
import { sql } from 'kysely';
import type { Progress } from './batch-progress.js';
import { chunksOf, type Db } from './database.js';
import type { BatchItemRow, BatchRow } from './tables.js';

/** In the items' order, so that saving a group of runs touches one page of the index and not one each. */
export function originOf({ batch, position, origin }: Pick<BatchItemRow, 'batch' | 'position' | 'origin'>): string {
  return origin ?? `${batch}.${position}`;
}

/**
 * Matches items to those of the batch that this one retries, by content and not by position, since the list may have
 * been fetched again. One that succeeded gives its result; any other is continued.
 */
async function inherit(trx: Db, earlier: BatchRow, rows: BatchItemRow[]): Promise<void> {
  const candidates = await trx
    .selectFrom('batch_items as i')
    .leftJoin('batch_results as r', (join) =>
      join.onRef('r.batch', '=', 'i.batch').onRef('r.position', '=', 'i.position'),
    )
    .select(['i.batch', 'i.position', 'i.origin', 'i.item', 'r.succeeded', 'r.incomplete'])
    .where('i.batch', '=', earlier.id)
    .orderBy('i.position', 'desc')
    .execute();
  const contentOf = ({ item }: { item: string }): string => canonicalJson(JSON.parse(item));
  const byContent = new Map<string, typeof candidates>();
  for (const candidate of candidates) {
    const content = contentOf(candidate);
    if (!byContent.get(content)?.push(candidate)) byContent.set(content, [candidate]);
  }
  for (const row of rows) {
    const match = byContent.get(contentOf(row))?.pop();
    if (!match) continue;
    row.origin = originOf(match);
    if (match.succeeded && !match.incomplete) row.reuses = match.position;
  }
}

async function copyReusedResults(trx: Db, from: string, to: string): Promise<number> {
  await sql`
    insert into batch_results (batch, position, status, succeeded, incomplete, outputs)
    select i.batch, i.position, r.status, r.succeeded, r.incomplete, r.outputs
    from batch_items i join batch_results r on r.batch = ${from} and r.position = i.reuses
    where i.batch = ${to}`.execute(trx);
  const copied = await trx
    .selectFrom('batch_results')
    .select(sql<number | null>`sum(length(outputs))`.as('bytes'))
    .where('batch', '=', to)
    .executeTakeFirstOrThrow();
  return Number(copied.bytes);
}

/** Saves a batch and its items, unless it is already there. */
export async function openBatch(trx: Db, spec: BatchSpec, items: Json[]): Promise<void> {
  const { id, origin, undone, target } = spec;
  const latest = await trx
    .selectFrom('batches')
    .selectAll()
    .where('origin', '=', origin)
    .orderBy('generation', 'desc')
    .limit(1)
    .executeTakeFirst();
  if (latest?.id === id) return;

  const rows = items.map((item, position): BatchItemRow => ({
    batch: id,
    position,
    origin: null,
    reuses: null,
    item: JSON.stringify(item),
  }));
  const earlier = latest?.target === target && latest.undone === undone ? latest : undefined;
  if (earlier) await inherit(trx, earlier, rows);
  for (const chunk of chunksOf(rows)) await trx.insertInto('batch_items').values(chunk).execute();

  const reused = rows.filter((row) => row.reuses !== null).length;
  const progress: Progress = {
    total: rows.length,
    succeeded: reused,
    failed: 0,
    skipped: 0,
    unclaimed: rows.length - reused,
    next: 0,
    concurrency: spec.concurrency,
    failureLimit: spec.failureLimit,
    gapMs: spec.ratePerSecond ? 1000 / spec.ratePerSecond : 0,
    nextStartAt: 0,
    lanes: {},
    resultBytes: earlier && reused > 0 ? await copyReusedResults(trx, earlier.id, id) : 0,
    incomplete: false,
    retryable: true,
  };
  await trx
    .insertInto('batches')
    .values({
      id,
      tree: treeOf(id),
      run_id: spec.runId,
      task: spec.task,
      origin,
      generation: latest ? latest.generation + 1 : 0,
      undone,
      target,
      waiter: spec.waiter,
      opened_at: Date.now(),
      closed: 0,
      progress: JSON.stringify(progress),
    })
    .execute();
}

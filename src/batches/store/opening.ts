import { sql } from 'kysely';
import type { Json } from '../../values/json.js';
import { treeOf } from '../../engine/ids.js';
import type { BatchSpec } from '../../engine/services.js';
import { saveItems } from './items.js';
import type { BatchProgress } from '../lane-rules.js';
import type { Db } from '../../store/database.js';
import type { BatchItemRow, BatchRow } from '../../store/tables.js';

async function resultBytesOf(trx: Db, batch: string): Promise<number> {
  const { bytes } = await trx
    .selectFrom('braid_batch_results')
    .select(sql<number | null>`sum(length(outputs))`.as('bytes'))
    .where('batch', '=', batch)
    .executeTakeFirstOrThrow();
  return Number(bytes);
}

/** Saves a batch and its items. `generations` are the batches of the same origin, newest first. */
export async function openBatch(
  trx: Db,
  spec: BatchSpec,
  items: Json[],
  generations: Pick<BatchRow, 'id' | 'generation' | 'target' | 'undone'>[],
): Promise<void> {
  const { id, origin, undone, target } = spec;
  const rows = items.map((item, position): BatchItemRow => ({
    batch: id,
    position,
    origin: null,
    reuses: null,
    item: JSON.stringify(item),
  }));
  const earlier = generations.filter((batch) => batch.target === target && batch.undone === undone).map(({ id }) => id);
  await saveItems(trx, spec, rows, earlier);

  const reused = rows.filter((row) => row.reuses !== null).length;
  const progress: BatchProgress = {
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
    lastStartAt: 0,
    lanes: {},
    lanesMade: 0,
    crews: [],
    crewSize: spec.crewSize,
    resultBytes: reused > 0 ? await resultBytesOf(trx, id) : 0,
    incomplete: false,
    retryable: true,
  };
  await trx
    .insertInto('braid_batches')
    .values({
      id,
      tree: treeOf(id),
      run_id: spec.runId,
      task: spec.task,
      origin,
      generation: (generations[0]?.generation ?? -1) + 1,
      undone,
      target,
      waiter: spec.waiter,
      opened_at: Date.now(),
      closed: 0,
      progress: JSON.stringify(progress),
    })
    .execute();
}

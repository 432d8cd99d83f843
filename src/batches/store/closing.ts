import type { JsonObject } from '../../values/json.js';
import { LIMITS } from '../../values/limits.js';
import type { BatchSummary } from '../../engine/services.js';
import type { Db } from '../../store/database.js';
import { countsOf, halt, type BatchProgress } from '../lane-rules.js';
import { failedResult, saveResults } from './lanes.js';
import type { Transact } from './pages.js';
import { allResults } from './results.js';

const FAILURES_LISTED = 100;
const SKIPPED_AT_ONCE = 1000;

/** Resolves to true once every item has a result. */
async function skipSome(trx: Db, id: string, progress: BatchProgress, outputs: JsonObject): Promise<boolean> {
  halt(progress);
  const end = Math.min(progress.total, progress.unclaimed > 0 ? progress.next + SKIPPED_AT_ONCE : Infinity);
  const unclaimed = trx
    .selectFrom('braid_batch_items')
    .select('position')
    .where('batch', '=', id)
    .where('position', '>=', progress.next)
    .where('position', '<', end)
    .where('reuses', 'is', null);
  const positions = progress.unclaimed > 0 ? (await unclaimed.execute()).map(({ position }) => position) : [];
  progress.unclaimed -= positions.length;
  // A worker can die between claiming an item and starting it. After a cancellation, no lane resumes that item.
  for (const { position } of Object.values(progress.lanes)) if (position !== undefined) positions.push(position);
  await saveResults(
    trx,
    id,
    progress,
    positions.map((position) => failedResult(position, outputs)),
  );
  progress.retryable &&= positions.length === 0 || progress.failed > progress.skipped;
  progress.failed += positions.length;
  progress.skipped += positions.length;
  Object.assign(progress, { next: end, lanes: {} });
  if (end < progress.total) return false;
  // Items that a stopped load never saved have no rows, but were skipped all the same.
  progress.failed += progress.unclaimed;
  progress.skipped += progress.unclaimed;
  progress.unclaimed = 0;
  await trx.updateTable('braid_batches').set({ closed: 1 }).where('id', '=', id).execute();
  return true;
}

async function resultsOf(db: Db, id: string, { total }: BatchProgress): Promise<JsonObject[] | undefined> {
  const results: JsonObject[] = [];
  // An item's `id` is part of its result here, but not of the size that the store has counted.
  let idLength = 0;
  for await (const page of allResults(db, id, total))
    for (const { result } of page) {
      if ((idLength += JSON.stringify(result['id']).length) > LIMITS.valueBytes) return undefined;
      results.push(result);
    }
  return results;
}

/** The rows of a file can be so large that fewer than the usual number fit. */
async function failuresOf(db: Db, batch: string, { total, failed }: BatchProgress): Promise<JsonObject[]> {
  const failures: JsonObject[] = [];
  let length = 0;
  for await (const page of allResults(db, batch, total, 'failed'))
    for (const { result, input } of page) {
      if ((length += JSON.stringify(input).length) > LIMITS.valueBytes && failures.length > 0) return failures;
      const { index, id, status, run_id, error, cause } = result;
      failures.push({ index, id, status, run_id, error, cause, input } as JsonObject);
      if (failures.length === Math.min(failed, FAILURES_LISTED)) return failures;
    }
  return failures;
}

/** Gives `unstarted` as their outputs to the items that have none. A repeated call goes on where the last one ended. */
export async function closeBatch(
  db: Db,
  transact: Transact,
  id: string,
  unstarted: JsonObject,
  resultBytes: number,
): Promise<BatchSummary> {
  let ended: BatchProgress | undefined;
  while (!ended)
    ended = await transact(async (progress, trx) =>
      (await skipSome(trx, id, progress, unstarted)) ? progress : undefined,
    );
  const { skipped, cost, uncertain, incomplete, retryable } = ended;
  return {
    counts: countsOf(ended),
    skipped,
    results: ended.resultBytes <= resultBytes ? await resultsOf(db, id, ended) : undefined,
    failures: ended.failed > 0 ? await failuresOf(db, id, ended) : [],
    cost,
    uncertain,
    incomplete,
    retryable,
  };
}

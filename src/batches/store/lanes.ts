import type { Json, JsonObject } from '../../values/json.js';
import type { Claim, ItemResult, LaneReply, LaneRequest } from '../../engine/services.js';
import { originOf } from './matching.js';
import { grantStart, countResult, countsOf, type Lane, type BatchProgress } from '../lane-rules.js';
import { chunksOf, type Db } from '../../store/database.js';
import type { BatchItemRow, BatchResultRow } from '../../store/tables.js';

export interface PausingRequest extends LaneRequest {
  /** The lane takes no item now, but keeps its place for another worker. */
  pauses?: boolean;
}

export function failedResult(index: number, outputs: JsonObject): ItemResult {
  return { index, succeeded: false, incomplete: false, retryable: false, outputs };
}

export async function saveResults(
  trx: Db,
  batch: string,
  progress: BatchProgress,
  results: ItemResult[],
): Promise<void> {
  const rows = results.map(({ index, succeeded, incomplete, outputs }): BatchResultRow => ({
    batch,
    position: index,
    status: outputs['status'] as string,
    succeeded: Number(succeeded),
    incomplete: Number(incomplete),
    outputs: JSON.stringify(outputs),
  }));
  for (const row of rows) progress.resultBytes += row.outputs.length;
  for (const chunk of chunksOf(rows)) await trx.insertInto('braid_batch_results').values(chunk).execute();
}

function claimOf(row: BatchItemRow, claimedAt: number, isRepeat: boolean): Claim {
  return {
    index: row.position,
    item: JSON.parse(row.item) as Json,
    ...(row.problem !== null && { problem: row.problem }),
    origin: originOf(row),
    continues: row.origin !== null,
    claimedAt,
    isRepeat,
  };
}

/** Postgres may sort all the rows within a query's bounds, so the search starts narrow and widens past reused items. */
async function nextItems(
  trx: Db,
  batch: string,
  { next, total }: BatchProgress,
  count: number,
): Promise<BatchItemRow[]> {
  const found: BatchItemRow[] = [];
  for (let [start, width] = [next, count]; found.length < count && start < total; start += width, width *= 8) {
    const some = trx
      .selectFrom('braid_batch_items')
      .selectAll()
      .where('batch', '=', batch)
      .where('position', '>=', start)
      .where('position', '<', start + width)
      .where('reuses', 'is', null);
    found.push(
      ...(await some
        .orderBy('position')
        .limit(count - found.length)
        .execute()),
    );
  }
  return found;
}

/**
 * Saves the lanes' results and builds the reply to each request, changing `progress` to match. A lane that repeats its
 * request after a crash gets the item that it already has.
 */
export async function advanceLanes(
  trx: Db,
  batch: string,
  progress: BatchProgress,
  requests: PausingRequest[],
): Promise<LaneReply[]> {
  const now = Date.now();
  const results = requests.flatMap(({ lane, finished }) =>
    finished && countResult(progress, lane, finished) ? [finished] : [],
  );
  await saveResults(trx, batch, progress, results);

  const items = trx.selectFrom('braid_batch_items').selectAll().where('batch', '=', batch);
  const waits = new Map<number, number | undefined>();
  const rows = new Map<number, BatchItemRow>();
  for (const { lane, wantsMore, pauses } of requests) {
    const position = progress.lanes[lane]?.position;
    if (position !== undefined) rows.set(lane, await items.where('position', '=', position).executeTakeFirstOrThrow());
    else if (!pauses && !waits.has(lane)) waits.set(lane, grantStart(progress, lane, wantsMore, now));
  }

  const claiming = [...waits.keys()].filter((lane) => waits.get(lane) === 0);
  if (claiming.length > 0) {
    const next = await nextItems(trx, batch, progress, claiming.length);
    next.forEach((row, index) => {
      const lane = claiming[index] as number;
      (progress.lanes[lane] as Lane).position = row.position;
      progress.next = row.position + 1;
      rows.set(lane, row);
    });
  }

  const counts = countsOf(progress);
  return requests.map(({ lane }) => {
    const row = rows.get(lane);
    return row
      ? { claim: claimOf(row, progress.lanes[lane]?.at ?? now, !waits.has(lane)), counts }
      : { waitMs: waits.get(lane), counts };
  });
}

import type { Json, JsonObject } from '../../values/json.js';
import { treeOf } from '../../engine/ids.js';
import { limitError, LIMITS } from '../../values/limits.js';
import type { BatchCounts } from '../../engine/run.js';
import type { BatchSpec, BatchSummary, ItemResult, LaneReply, LaneRequest } from '../../engine/services.js';
import { lanesOf, musterCrews, musterLanes, musterOwnLanes, type Muster } from '../crew-rules.js';
import { advanceLanes, saveResults, type PausingRequest } from './lanes.js';
import { openBatch } from './opening.js';
import { countResult, countsOf, halt, type BatchProgress } from '../lane-rules.js';
import { readResults, type ResultFilter, type StoredResult } from './results.js';
import type { Database, Db } from '../../store/database.js';
import type { Send } from '../../store/outbox.js';
import { markLooked, wake } from '../../store/wakeups.js';
import type { GroupCommit } from '../../store/group-commit.js';
import { currentLeases, type Lease } from '../../hosts/express/store.js';

const FAILURES_LISTED = 100;

export interface BatchHead {
  id: string;
  task: string;
  waiter: string;
  closed: boolean;
  concurrency: number;
  counts: BatchCounts;
}

type LeasedRequest = PausingRequest & { lease?: Lease };

function failedResult(index: number, outputs: JsonObject): ItemResult {
  return { index, succeeded: false, incomplete: false, retryable: false, outputs };
}

/** Batches, their items and their results. */
export class BatchStore {
  /** Resolves to `undefined`, and changes nothing, for a lane whose lease has passed to another worker. */
  readonly advance: (request: LeasedRequest) => Promise<LaneReply | undefined>;

  constructor(
    private readonly database: Database,
    commits: GroupCommit,
  ) {
    this.advance = commits.writer((trx, requests: LeasedRequest[]) => this.advanceAll(trx, requests));
  }

  /** Does nothing if the batch is already saved. */
  open(spec: BatchSpec, items: Json[]): Promise<void> {
    return this.database.db.transaction().execute(async (trx) => {
      const earlier = await trx
        .selectFrom('braid_batches')
        .select(['id', 'generation', 'target', 'undone', 'closed'])
        .where('origin', '=', spec.origin)
        .orderBy('generation', 'desc')
        .execute();
      if (earlier.some(({ id }) => id === spec.id)) return;
      // A terminated run's lanes keep working until they learn of it. Halt them, so they take no item from the retry.
      for (const { id, closed } of earlier) if (!closed) await this.change(trx, id, halt);
      await openBatch(trx, spec, items, earlier);
    });
  }

  private async advanceAll(trx: Db, requests: LeasedRequest[]): Promise<(LaneReply | undefined)[]> {
    const isCurrent = await currentLeases(
      this.database,
      trx,
      requests.flatMap((request) => request.lease ?? []),
    );
    const allowed = requests.filter(({ lease }) => !lease || isCurrent(lease));
    const replies = new Map<LaneRequest, LaneReply | undefined>();
    // Lock batches in sorted order, so that two workers cannot deadlock.
    for (const batch of [...new Set(allowed.map((request) => request.batch))].sort()) {
      const own = allowed.filter((request) => request.batch === batch);
      const given = await this.change(trx, batch, (progress) => advanceLanes(trx, batch, progress, own));
      own.forEach((request, index) => replies.set(request, given[index]));
    }
    return requests.map((request) => replies.get(request));
  }

  private async change<Result>(
    trx: Db,
    id: string,
    edit: (progress: BatchProgress) => Promise<Result> | Result,
  ): Promise<Result> {
    const row = await this.database
      .lock(trx.selectFrom('braid_batches').select('progress').where('id', '=', id))
      .executeTakeFirstOrThrow();
    const progress = JSON.parse(row.progress) as BatchProgress;
    const result = await edit(progress);
    const edited = JSON.stringify(progress);
    if (edited !== row.progress)
      await trx.updateTable('braid_batches').set({ progress: edited }).where('id', '=', id).execute();
    return result;
  }

  private transact<Result>(
    id: string,
    edit: (progress: BatchProgress, trx: Db) => Promise<Result> | Result,
  ): Promise<Result> {
    return this.database.db.transaction().execute((trx) => this.change(trx, id, (progress) => edit(progress, trx)));
  }

  musterLanes(id: string, crew: number, isFull: boolean): Promise<Muster> {
    return this.transact(id, async (progress, trx) => {
      await markLooked(trx, id);
      return musterLanes(progress, crew, isFull);
    });
  }

  musterOwnLanes(id: string, most: number): Promise<Muster> {
    return this.transact(id, (progress) => musterOwnLanes(progress, most));
  }

  /** `lostOutputs` becomes the result of each item that a crew still had when it ended. */
  musterCrews(id: string, ended: number[], wantsMore: boolean, lostOutputs: JsonObject): Promise<Muster> {
    return this.transact(id, async (progress, trx) => {
      await markLooked(trx, id);
      for (const crew of ended) progress.crews[crew] = 'gone';
      for (const lane of ended.flatMap((crew) => lanesOf(progress, crew))) {
        const position = progress.lanes[lane]?.position;
        const result = position === undefined ? undefined : { ...failedResult(position, lostOutputs), uncertain: true };
        if (result && countResult(progress, lane, result)) await saveResults(trx, id, progress, [result]);
        delete progress.lanes[lane];
      }
      return musterCrews(progress, wantsMore);
    });
  }

  /** The workflow that runs the batch's task. */
  async waiterOf(id: string): Promise<string> {
    const batch = this.database.db.selectFrom('braid_batches').select('waiter').where('id', '=', id);
    return (await batch.executeTakeFirstOrThrow()).waiter;
  }

  async setConcurrency(
    trx: Db,
    send: Send,
    { id, waiter }: Pick<BatchHead, 'id' | 'waiter'>,
    concurrency: number,
  ): Promise<void> {
    const isRaised = await this.change(trx, id, (progress) => {
      const isRaise = concurrency > progress.concurrency;
      progress.concurrency = concurrency;
      if (isRaise) progress.raises = (progress.raises ?? 0) + 1;
      return isRaise;
    });
    // Lanes notice a lower limit by themselves. A raise needs a signal, which adds to the run's history.
    if (!isRaised) return;
    const ofRun = trx
      .selectFrom('braid_batches')
      .select('progress')
      .where('tree', '=', treeOf(id))
      .where('waiter', '=', waiter);
    const raises = (await ofRun.execute()).map(({ progress }) => (JSON.parse(progress) as BatchProgress).raises ?? 0);
    if (raises.reduce((sum, count) => sum + count) > LIMITS.concurrencyRaises)
      throw limitError(`The concurrency of one run's batches can be raised at most ${LIMITS.concurrencyRaises} times.`);
    await wake(trx, send, waiter, id);
  }

  async close(id: string, unstartedOutputs: JsonObject): Promise<BatchSummary> {
    const ended = await this.transact(id, async (progress, trx) => {
      const unstarted = await trx
        .selectFrom('braid_batch_items')
        .select('position')
        .where('batch', '=', id)
        .where('position', '>=', progress.next)
        .where('reuses', 'is', null)
        .execute();
      // A worker can die between claiming an item and starting it. After a cancellation, no lane resumes that item.
      for (const { position } of Object.values(progress.lanes))
        if (position !== undefined) unstarted.push({ position });
      await saveResults(
        trx,
        id,
        progress,
        unstarted.map(({ position }) => failedResult(position, unstartedOutputs)),
      );
      await trx.updateTable('braid_batches').set({ closed: 1 }).where('id', '=', id).execute();
      const { failed, skipped, total } = progress;
      return Object.assign(progress, {
        failed: failed + unstarted.length,
        skipped: skipped + unstarted.length,
        retryable: progress.retryable && (unstarted.length === 0 || failed > 0),
        unclaimed: 0,
        next: total,
        lanes: {},
      });
    });

    const { total, failed, skipped, cost, uncertain, incomplete, retryable } = ended;
    const all =
      ended.resultBytes <= LIMITS.valueBytes ? await this.results(id, { limit: total, offset: 0 }) : undefined;
    const first =
      failed > 0 ? await this.results(id, { status: 'failed', limit: FAILURES_LISTED, offset: 0 }) : undefined;
    const failures = (first?.items ?? []).map(
      ({ result: { index, id, status, run_id, error, cause }, input }) =>
        ({ index, id, status, run_id, error, cause, input }) as JsonObject,
    );
    return {
      counts: countsOf(ended),
      skipped,
      results: all?.items.map(({ result }) => result),
      failures,
      cost,
      uncertain,
      incomplete,
      retryable,
    };
  }

  results(id: string, filter: ResultFilter): Promise<{ items: StoredResult[]; total: number }> {
    return readResults(this.database.db, id, filter);
  }

  /** The run's batches by task. For a task that loops, only the newest batch is given. */
  async ofRun(runId: string): Promise<Map<string, BatchHead>> {
    const rows = await this.database.db
      .selectFrom('braid_batches')
      .select(['id', 'task', 'waiter', 'closed', 'progress'])
      .where('run_id', '=', runId)
      .orderBy('opened_at')
      .execute();
    return new Map(
      rows.map(({ progress: text, closed, ...row }) => {
        const progress = JSON.parse(text) as BatchProgress;
        return [
          row.task,
          { ...row, closed: closed === 1, concurrency: progress.concurrency, counts: countsOf(progress) },
        ];
      }),
    );
  }

  async countsOfRun(runId: string): Promise<Record<string, BatchCounts>> {
    return Object.fromEntries([...(await this.ofRun(runId))].map(([task, { counts }]) => [task, counts]));
  }
}

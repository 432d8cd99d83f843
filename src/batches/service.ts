import { z } from 'zod';
import { parseInput } from '../definition/contract.js';
import { BraidError } from '../values/errors.js';
import { exported } from '../values/exact.js';
import type { JsonObject } from '../values/json.js';
import { suggest } from '../values/nearest.js';
import { parallelism } from '../nodes/subflow/contract.js';
import { resultsAsCsv } from './report.js';
import type { ResultFilter } from './store/results.js';
import type { BatchHead, BatchStore } from './store/store.js';
import type { Core } from '../runs/core.js';
import { runNotFound } from '../runs/records.js';
import type { BatchState } from './shapes.js';

export const batchChangeSchema = z.strictObject({ max_concurrency: parallelism });

/** Reads and steers batches, while they run and after. */
export class Batches {
  constructor(private readonly core: Core<{ batches: BatchStore }>) {}

  private async find(runId: string, task: string): Promise<BatchHead> {
    const { store } = this.core;
    const batches = await store.batches.ofRun(runId);
    const batch = batches.get(task);
    if (batch) return batch;
    const head = await store.runs.head(runId);
    if (!head) throw runNotFound(runId);
    // A retry reuses a batch that had no failures, and the results stay with the earlier run.
    const earlier =
      (await store.runs.record(runId))?.tasks[task]?.reused && (await store.runs.latest(head.origin, head.generation));
    if (earlier) return this.find(earlier.id, task);
    throw new BraidError(
      'BATCH_NOT_FOUND',
      `Run ${runId} has started no batch "${task}".${suggest(task, [...batches.keys()])}`,
      { kind: 'not_found' },
    );
  }

  async get(runId: string, task: string): Promise<BatchState> {
    const { counts, concurrency } = await this.find(runId, task);
    return { ...counts, max_concurrency: concurrency };
  }

  /** The items that have ended, in order, each with its `input`. */
  async results(
    runId: string,
    task: string,
    { status, limit = 100, offset = 0 }: Partial<ResultFilter> = {},
  ): Promise<{ items: JsonObject[]; total: number }> {
    const { id } = await this.find(runId, task);
    const { items, total } = await this.core.store.batches.results(id, { status, limit, offset });
    return { items: items.map(({ result, input }) => exported({ ...result, input })), total };
  }

  /** The same as the bytes of a CSV, which a batch can take as its `items`. They are read as they are asked for. */
  async resultsAsCsv(
    runId: string,
    task: string,
    { status }: { status?: string } = {},
  ): Promise<AsyncIterable<Uint8Array>> {
    const { id, counts } = await this.find(runId, task);
    return resultsAsCsv(this.core.store.batches, id, counts.total, status);
  }

  /** Lowering the limit cancels nothing: the items in flight still finish. */
  async setConcurrency(runId: string, task: string, concurrency: number): Promise<BatchState> {
    parseInput({ input: batchChangeSchema }, { max_concurrency: concurrency });
    const { outbox, batches } = this.core.store;
    const batch = await this.find(runId, task);
    if (batch.closed) throw new BraidError('BATCH_ENDED', `The batch "${task}" has ended.`, { kind: 'conflict' });
    await outbox.commit((trx, send) => batches.setConcurrency(trx, send, batch, concurrency));
    return this.get(runId, task);
  }
}

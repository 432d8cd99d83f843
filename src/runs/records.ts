import { WorkflowNotFoundError } from '@temporalio/client';
import { BraidError } from '../values/errors.js';
import { rootOf } from '../definition/pins.js';
import { carryOver } from '../engine/retry/predecessor.js';
import { emptyRecord, TERMINATED, type RunRecord, type RunStart } from '../engine/run.js';
import { replayExpress } from '../hosts/express/run.js';
import type { RunHead, RunStore } from './store.js';
import type { InlineNodes } from '../engine/run-state.js';
import type { JournalStore } from '../hosts/express/store.js';
import { detailsOf, recordQuery } from '../temporal/protocol.js';
import { grpcCodeOf, type TemporalLink } from '../temporal/link.js';

const QUERY_DEADLINE_MS = 2000;
/** Replaying a long history takes a while, and nobody is waiting on a screen. */
const RECOVERY_DEADLINE_MS = 60_000;
const SWEEP_EVERY_MS = 1000;
const FAILED_PRECONDITION = 9;

type Detail = 'whole' | 'without values';

interface RecordStores {
  runs: RunStore;
  journal: JournalStore;
  retention: { hasExpired(runId: string): Promise<boolean> };
}

export function runNotFound(id: string): BraidError {
  return new BraidError('RUN_NOT_FOUND', `There is no run "${id}".`, { kind: 'not_found' });
}

function lostRecord(id: string): RunRecord {
  return { ...emptyRecord(id, Date.now(), TERMINATED), lost: true };
}

function asTerminated(record: RunRecord): RunRecord {
  for (const state of Object.values(record.tasks)) {
    if (state.status === 'running' || state.status === 'pending') state.status = 'cancelled';
  }
  return { ...record, status: 'cancelled', output: null, error: TERMINATED };
}

/** Finds a run's record wherever it is: with a worker, in history, in the journal or in the store. */
export class Records {
  private sweptAt = 0;

  constructor(
    private readonly store: RecordStores,
    private readonly temporal: TemporalLink,
    private readonly nodes: InlineNodes,
  ) {}

  async head(id: string): Promise<RunHead> {
    const head = await this.store.runs.head(id);
    if (!head) throw runNotFound(id);
    return this.settled(head);
  }

  /** A terminated run has no chance to tell the store, so a run that looks open is checked with Temporal. */
  async settled(head: RunHead): Promise<RunHead> {
    if (head.status !== 'running') return head;
    const endedAt = await this.endOf(head);
    if (endedAt === undefined) return head;
    await this.store.runs.markEnded(head.id, endedAt, TERMINATED);
    return (await this.store.runs.head(head.id)) ?? head;
  }

  private async endOf({ id, inline, parent_id }: RunHead): Promise<number | undefined> {
    if (inline) {
      const parent = await this.store.runs.head(parent_id ?? '');
      return parent && (await this.settled(parent)).status !== 'running' ? Date.now() : undefined;
    }
    const found = await this.temporal.describe(id);
    return found?.status.name === 'RUNNING' ? undefined : (found?.closeTime?.getTime() ?? Date.now());
  }

  /** The same for lists, with one call for all runs. Temporal's index lags, so each sweep overlaps the last. */
  async sweepTerminated(): Promise<void> {
    const [since, now] = [this.sweptAt, Date.now()];
    if (now - since < SWEEP_EVERY_MS) return;
    const query = `ExecutionStatus = 'Terminated' AND CloseTime > '${new Date(Math.max(0, since - 60_000)).toISOString()}'`;
    await this.temporal.call(async (client) => {
      for await (const { workflowId, closeTime } of client.workflow.list({ query })) {
        await this.store.runs.markEnded(workflowId, closeTime?.getTime() ?? now, TERMINATED);
      }
    });
    this.sweptAt = now;
  }

  /** Resolves to `undefined` when only a worker has the record, and none answers in time. */
  async read(head: RunHead, detail: Detail): Promise<RunRecord | undefined> {
    if (head.status === 'running') return this.replayed(head, detail, QUERY_DEADLINE_MS);
    const fromHistory = detail === 'without values' ? await this.fromHistory(head) : undefined;
    return fromHistory ?? this.ended(head, QUERY_DEADLINE_MS);
  }

  /** The record leaves with a run's result or failure. Cancelled runs and express items have it only in the store. */
  private async fromHistory({ id, inline, status }: RunHead): Promise<RunRecord | undefined> {
    const closed = inline || status === 'cancelled' ? undefined : await this.temporal.describe(id);
    if (closed?.status.name !== 'COMPLETED' && closed?.status.name !== 'FAILED') return undefined;
    return this.temporal.call((client) =>
      client.workflow
        .getHandle(id)
        .result()
        .catch(detailsOf<RunRecord>),
    );
  }

  private async replayed(head: RunHead, detail: Detail, deadlineMs: number): Promise<RunRecord | undefined> {
    const { id, started_at: startedAt } = head;
    const program = await this.store.runs.program(head);
    if (rootOf(program).workflow.express) {
      return replayExpress(
        this.nodes,
        { request: await this.store.runs.request(id), program },
        startedAt,
        await this.store.journal.read(id),
      );
    }
    try {
      return await this.temporal.call((client) => client.workflow.getHandle(id).query(recordQuery, detail), deadlineMs);
    } catch (error) {
      const isGone = error instanceof WorkflowNotFoundError;
      const neverBegan =
        grpcCodeOf(error) === FAILED_PRECONDITION && /before.*started/i.test(String((error as Error).cause));
      if (head.status === 'running' || !(isGone || neverBegan)) return undefined;
      return { ...emptyRecord(id, startedAt, TERMINATED), lost: isGone };
    }
  }

  private async ended(head: RunHead, deadlineMs: number): Promise<RunRecord | undefined> {
    const saved = await this.store.runs.record(head.id);
    if (saved) return saved;
    await this.sealJournals(head);
    const replayed = await this.replayed(head, 'whole', deadlineMs);
    if (!replayed) return undefined;
    // A retry that was terminated before it had read its predecessor's record must pass that on all the same.
    if (head.generation > 0 && replayed.first.id === head.id) {
      const before = await this.store.runs.latest(head.origin, head.generation);
      const earlier = before ? await this.ended(before, deadlineMs) : lostRecord(head.id);
      if (!earlier) return undefined;
      carryOver(replayed, earlier);
    }
    const durationMs = Math.max(0, (head.completed_at ?? 0) - replayed.startedAt);
    await this.store.runs.close(head.id, { ...asTerminated(replayed), durationMs });
    return (await this.store.runs.record(head.id)) ?? undefined;
  }

  /** Express work goes on for a moment after its workflow is terminated, and what it did then would be in no record. */
  private async sealJournals(head: RunHead): Promise<void> {
    if (!head.inline) return this.store.journal.seal(head.id);
    const parent = await this.store.runs.head(head.parent_id ?? '');
    if (parent && (await this.settled(parent)).status !== 'running') await this.sealJournals(parent);
  }

  /** For workers. Rejects until the run has ended and its record is known, so that the caller tries again. */
  async recover(found: RunHead): Promise<RunRecord> {
    const head = await this.settled(found);
    const record = head.status === 'running' ? undefined : await this.ended(head, RECOVERY_DEADLINE_MS);
    if (!record) throw new Error(`Waiting for run ${head.id} to end.`);
    return record;
  }

  /** Lists a run, and returns the record of the run that it continues. */
  async open(start: RunStart, inline = false): Promise<RunRecord | null> {
    const { id, continues, parentId } = start.request;
    const earlier = await this.store.runs.earlierThan(start.request);
    const record = earlier ? await this.recover(earlier) : null;
    const isListed = await this.store.runs.open({ ...start, startedAt: Date.now(), inline, earlier });
    // Retention may have taken the earlier run since this retry was asked for. Starting afresh would repeat its calls.
    const isRetry = continues && parentId === undefined;
    const isLost = isRetry && (!earlier || (await this.store.retention.hasExpired(earlier.id)));
    return isLost || !isListed ? lostRecord(id) : record;
  }
}

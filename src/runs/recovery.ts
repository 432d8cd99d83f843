import { engineRefusal } from '../engine/engines.js';
import { treeOf } from '../engine/ids.js';
import { TERMINATED, type RunRecord, type RunStart } from '../engine/run.js';
import type { JournalStore } from '../hosts/express/store.js';
import type { ReportStall } from '../metrics/stalls.js';
import type { Reconciler, Watched } from '../temporal/reconciler.js';
import { BraidError } from '../values/errors.js';
import { lostRecord, type Records } from './records.js';
import type { RunHead, RunStore } from './store.js';

/** Replaying a long history takes a while, and no user is waiting for the answer. */
const RECOVERY_DEADLINE_MS = 60_000;

interface Stores {
  runs: RunStore;
  journal: JournalStore;
  retention: { hasExpired(runId: string): Promise<boolean> };
}

/** Saves the ending and the record of a run that Temporal ended without the store being told. */
export class Recovery implements Watched {
  constructor(
    private readonly store: Stores,
    private readonly records: Records,
    private readonly reconciler: Reconciler,
    private readonly onStall: ReportStall,
  ) {}

  openTrees(after: string, limit: number): Promise<string[]> {
    return this.store.runs.unrecordedTrees(after, limit);
  }

  async settleTree(tree: string): Promise<void> {
    for (const head of await this.store.runs.unrecordedIn(tree)) await this.record(head);
  }

  async settle(workflowIds: string[]): Promise<boolean> {
    const unrecorded = (
      await Promise.all([...new Set(workflowIds.map(treeOf))].map((tree) => this.store.runs.unrecordedIn(tree)))
    ).flat();
    // The express runs inside a workflow end with it.
    const ended = new Set(workflowIds);
    for (const id of ended) for (const run of unrecorded) if (run.inline && run.parent_id === id) ended.add(run.id);
    const settled = await Promise.all(unrecorded.filter(({ id }) => ended.has(id)).map((run) => this.record(run)));
    return settled.every(Boolean);
  }

  /** Resolves to false for a run that is still open. A record that no worker can give now is saved on a later visit. */
  private async record(found: RunHead): Promise<boolean> {
    const head = await this.settled(found);
    if (head.status === 'running') return false;
    await this.saved(head).catch((error: unknown) => {
      if (!(error instanceof BraidError)) throw error;
    });
    return true;
  }

  /** For work that cannot wait for the reconciler: checks with Temporal that a run which looks open really is. */
  async settled(head: RunHead): Promise<RunHead> {
    if (head.status !== 'running') return head;
    const endedAt = await this.endOf(head);
    if (endedAt === undefined) return head;
    await this.sealJournals(head);
    await this.store.runs.markEnded(head.id, endedAt, TERMINATED);
    return (await this.store.runs.head(head.id)) ?? head;
  }

  private async endOf({ id, inline, parent_id }: RunHead): Promise<number | undefined> {
    if (!inline) return this.reconciler.endOf(id);
    const parent = await this.store.runs.head(parent_id ?? '');
    return parent && (await this.settled(parent)).status !== 'running' ? Date.now() : undefined;
  }

  /** Express work goes on briefly after its workflow is terminated. Sealing stops work that no record would show. */
  private async sealJournals(head: RunHead): Promise<void> {
    if (!head.inline) return this.store.journal.seal(head.id);
    const parent = await this.store.runs.head(head.parent_id ?? '');
    if (parent && (await this.settled(parent)).status !== 'running') await this.sealJournals(parent);
  }

  private async saved(head: RunHead, deadlineMs?: number): Promise<RunRecord | null> {
    const { runs } = this.store;
    const known = await runs.record(head.id);
    if (known) return known;
    await this.sealJournals(head);
    const rebuilt = await this.records.ended(head, deadlineMs);
    if (rebuilt) await runs.close(head.id, rebuilt);
    return runs.record(head.id);
  }

  /** For workers. Rejects until the run has ended and its record is known, so that the caller tries again. */
  async recover(found: RunHead): Promise<RunRecord> {
    const head = await this.settled(found);
    const record = head.status === 'running' ? null : await this.saved(head, RECOVERY_DEADLINE_MS);
    if (!record) throw new Error(`Waiting for run ${head.id} to end.`);
    return record;
  }

  /** Lists a run, and returns the record of the run that it continues. */
  async open(start: RunStart, inline = false): Promise<RunRecord | null> {
    const { id, continues, parentId } = start.request;
    const earlier = await this.store.runs.earlierThan(start.request);
    const record = earlier ? await this.recover(earlier) : null;
    for (const { trace } of Object.values({ ...record?.carried, ...record?.tasks })) {
      // This worker cannot read a newer engine's trace, so it could not tell whether the task's input has changed.
      const refusal = trace && engineRefusal(trace);
      if (!refusal) continue;
      this.onStall(id, 'newer_engine', refusal);
      throw new Error(refusal);
    }
    const isListed = await this.store.runs.open({ ...start, startedAt: Date.now(), inline, earlier });
    // Retention may have deleted the earlier run since this retry was asked for. A fresh start would repeat its calls.
    const isRetry = continues && parentId === undefined;
    const isLost = isRetry && (!earlier || (await this.store.retention.hasExpired(earlier.id)));
    return isLost || !isListed ? lostRecord(id) : record;
  }
}

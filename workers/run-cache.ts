// Bounds the worker's cache of workflows by bytes. The SDK only counts them, and has no call that evicts one.
import proto, { type coresdk } from '@temporalio/proto';
import type { WorkflowInfo } from '@temporalio/workflow';
import { LIGHT_BYTES } from '../src/temporal/protocol.js';

const { WorkflowActivation } = proto.coresdk.workflow_activation;
const { WorkflowActivationCompletion } = proto.coresdk.workflow_completion;
type Activation = coresdk.workflow_activation.WorkflowActivation;

export const CACHE_TUNING = {
  /** As JSON. Values take several times as much in memory, and V8 lets as much garbage again gather beside them. */
  mostBytes: 96 * 1024 * 1024,
  /** A workflow that was used more recently stays, or a busy run would be replayed at every step. */
  idleMs: 1000,
};

/** Temporal's core evicts a workflow whose activation fails, and a query that fails leaves no event in the history. */
export const EVICT_QUERY = 'evict';
/** Core's id for a query that came alone. Any other query rides on a workflow task, which must not fail. */
const LONE_QUERY = 'legacy_query';

interface Cached {
  info: WorkflowInfo;
  workflow: { dispose(): Promise<void> };
}

interface Entry {
  cached?: Cached;
  /** The workflow's arguments, its largest later activation, and the values that its run says it holds. */
  bytes: { first?: number; largest: number; held: number };
  /** `Infinity` during an activation. */
  usedAt: number;
  isLeaving?: boolean;
  /** The workflow is gone from the sandbox, though core still lists it. */
  isDropped?: boolean;
}

function weightOf({ bytes: { first = 0, largest, held } }: Entry): number {
  return first + largest + held;
}

function asksForEviction({ jobs }: Activation): boolean {
  return jobs.every(({ queryWorkflow: query }) => query?.queryType === EVICT_QUERY && query.queryId === LONE_QUERY);
}

export class RunCache {
  private readonly entries = new Map<string, Entry>();
  private isTrimDue = false;

  /** `askToEvict` sends `EVICT_QUERY` to the workflow. */
  constructor(private readonly askToEvict: (workflow: WorkflowInfo) => Promise<unknown>) {}

  noteHeld(runId: string, bytes: number): void {
    const entry = this.entries.get(runId);
    if (entry) entry.bytes.held = bytes;
  }

  isDropped(runId: string): boolean {
    return this.entries.get(runId)?.isDropped ?? false;
  }

  /** The completion that makes core evict the workflow, if that is to be the answer to this activation. */
  refusalOf(activation: Activation): Uint8Array | undefined {
    const { runId, jobs } = activation;
    if (jobs.some((job) => job.removeFromCache) || !(this.isDropped(runId) || asksForEviction(activation)))
      return undefined;
    const failure = { message: 'The worker dropped this workflow to free memory, and will replay it.' };
    return WorkflowActivationCompletion.encodeDelimited({ runId, failed: { failure } }).finish();
  }

  begin({ runId }: Activation): void {
    const entry = this.entries.get(runId);
    if (entry) entry.usedAt = Infinity;
    else this.entries.set(runId, { bytes: { largest: 0, held: 0 }, usedAt: Infinity });
  }

  /** By now the SDK has put the activation's large values in the place of their references. */
  end(activation: Activation, cached: Cached | undefined): void {
    const entry = this.entries.get(activation.runId);
    if (!entry || !cached) return void this.entries.delete(activation.runId);
    const { len } = WorkflowActivation.encode(activation);
    if (entry.bytes.first === undefined) entry.bytes.first = len;
    else entry.bytes.largest = Math.max(entry.bytes.largest, len);
    Object.assign(entry, { cached, usedAt: performance.now() });
    if (weightOf(entry) > LIGHT_BYTES) this.trimSoon();
  }

  private trimSoon(): void {
    if (this.isTrimDue) return;
    this.isTrimDue = true;
    setTimeout(() => this.trim(), CACHE_TUNING.idleMs / 4).unref();
  }

  /** Evicts the workflows that have been idle longest. The largest always stays, since it alone may pass the limit. */
  private trim(): void {
    this.isTrimDue = false;
    const heavy = [...this.entries.values()].filter((entry) => !entry.isLeaving && weightOf(entry) > LIGHT_BYTES);
    heavy.sort((a, b) => weightOf(a) - weightOf(b)).pop();
    let total = heavy.reduce((sum, entry) => sum + weightOf(entry), 0);
    for (const entry of heavy.sort((a, b) => a.usedAt - b.usedAt)) {
      if (total <= CACHE_TUNING.mostBytes) return;
      if (performance.now() - entry.usedAt < CACHE_TUNING.idleMs) return this.trimSoon();
      total -= weightOf(entry);
      void this.evict(entry);
    }
  }

  private async evict(entry: Entry): Promise<void> {
    const { usedAt } = entry;
    const { info, workflow } = entry.cached as Cached;
    entry.isLeaving = true;
    await this.askToEvict(info).catch(() => undefined);
    if (this.entries.get(info.runId) !== entry) return;
    if (entry.usedAt !== usedAt) {
      entry.isLeaving = false;
      return this.trimSoon();
    }
    // The query may have gone to another worker, which has the run now. If the run does come back, one task fails.
    entry.isDropped = true;
    await workflow.dispose().catch(() => undefined);
  }
}

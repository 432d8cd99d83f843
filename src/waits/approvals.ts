import { parseInput } from '../definition/contract.js';
import { BraidError } from '../values/errors.js';
import type { Json } from '../values/json.js';
import { approvalAnswerSchema, type ApprovalAnswer } from './approver.js';
import type { ApprovalRow, WaitStore } from './store.js';
import type { Core } from '../runs/core.js';
import { isoTime } from '../runs/shapes.js';
import { type Approval } from './shapes.js';

export function approvalOf(row: ApprovalRow): Approval {
  const answer = JSON.parse(row.answer ?? 'null') as ApprovalAnswer | null;
  const unanswered = row.closed_at === null ? 'open' : 'expired';
  return {
    id: row.id,
    run_id: row.run_id,
    workflow: row.workflow_name,
    task: row.task,
    message: row.message ?? '',
    details: JSON.parse(row.details) as Json,
    status: answer ? (answer.approved ? 'approved' : 'rejected') : unanswered,
    reason: answer?.reason ?? null,
    by: answer?.by ?? null,
    requested_at: isoTime(row.opened_at),
    closed_at: isoTime(row.closed_at),
  };
}

function alreadyClosed({ status, by }: Approval): BraidError {
  const what =
    status === 'approved' || status === 'rejected'
      ? `was already ${status}${by ? ` by ${by}` : ''}`
      : 'is no longer waited for';
  return new BraidError('APPROVAL_CLOSED', `This approval ${what}.`, { kind: 'conflict' });
}

/** What runs have asked of people. */
export class Approvals {
  constructor(private readonly core: Core<{ waits: WaitStore }>) {}

  /** The open ones, oldest first. The `runId` of a run with no parent covers its descendants. */
  async list({ runId, limit = 50, offset = 0 }: { runId?: string; limit?: number; offset?: number } = {}): Promise<{
    items: Approval[];
    total: number;
  }> {
    await this.core.records.sweepTerminated();
    const { items, total } = await this.core.store.waits.openApprovals({ runId, limit, offset });
    return { items: items.map(approvalOf), total };
  }

  private async row(id: string): Promise<ApprovalRow> {
    const row = await this.core.store.waits.approval(id);
    if (!row) throw new BraidError('APPROVAL_NOT_FOUND', `There is no approval "${id}".`, { kind: 'not_found' });
    return row;
  }

  async get(id: string): Promise<Approval> {
    return approvalOf(await this.row(id));
  }

  /** The first answer wins; a later one gets a `conflict` error. It needs no worker to be up. */
  async answer(
    id: string,
    given: ApprovalAnswer,
    { idempotencyKey }: { idempotencyKey?: string } = {},
  ): Promise<Approval> {
    const { store, temporal } = this.core;
    const answer = parseInput({ input: approvalAnswerSchema }, given);
    return store.idempotency.once(idempotencyKey, ['answer', id, answer], async (token) => {
      const { waiter, closed_at } = await this.row(id);
      const offered = { ...answer, token } as Json;
      // Temporal first, with the answer: if this process dies here, the run puts it in the store itself.
      const isWaiting = closed_at === null && (await temporal.wake(waiter, id, offered));
      const winner = await store.waits.settle(id, () => (isWaiting ? offered : null));
      const approval = await this.get(id);
      if (winner?.['token'] !== token) throw alreadyClosed(approval);
      return approval;
    });
  }
}

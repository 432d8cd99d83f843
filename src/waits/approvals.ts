import { parseInput } from '../definition/contract.js';
import { BraidError } from '../values/errors.js';
import { readExported } from '../values/json-text.js';
import type { Json } from '../values/json.js';
import type { AnswerMasker } from './answer-masker.js';
import { approvalAnswerSchema, type ApprovalAnswer } from './approver.js';
import type { ApprovalRow, WaitStore } from './store.js';
import type { Db } from '../store/database.js';
import { claimOf } from '../store/idempotency.js';
import { wake } from '../store/wakeups.js';
import type { Core } from '../runs/core.js';
import { isoTime } from '../runs/shapes.js';
import { type Approval } from './shapes.js';

export function approvalOf(row: ApprovalRow): Approval {
  const answer = JSON.parse(row.answer ?? 'null') as ApprovalAnswer | null;
  const unanswered = row.closed_at === null && row.run_status === 'running' ? 'open' : 'expired';
  return {
    id: row.id,
    run_id: row.run_id,
    workflow: row.workflow_name,
    task: row.task,
    message: row.message ?? '',
    details: readExported(row.details) as Json,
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

/** Lists and answers the approvals that runs ask for. */
export class Approvals {
  constructor(
    private readonly core: Core<{ waits: WaitStore }>,
    private readonly masker: AnswerMasker,
  ) {}

  /** Lists open approvals, oldest first. The `runId` of a run with no parent covers its descendants. */
  async list({ runId, limit = 50, offset = 0 }: { runId?: string; limit?: number; offset?: number } = {}): Promise<{
    items: Approval[];
    total: number;
  }> {
    const { items, total } = await this.core.store.waits.openApprovals({ runId, limit, offset });
    return { items: items.map(approvalOf), total };
  }

  private async row(id: string, trx?: Db): Promise<ApprovalRow> {
    const row = await this.core.store.waits.approval(id, trx);
    if (!row) throw new BraidError('APPROVAL_NOT_FOUND', `There is no approval "${id}".`, { kind: 'not_found' });
    return row;
  }

  async get(id: string): Promise<Approval> {
    return approvalOf(await this.row(id));
  }

  /** The first answer wins, and a later answer gets a `conflict` error. No worker needs to be up. */
  async answer(
    id: string,
    given: ApprovalAnswer,
    { idempotencyKey }: { idempotencyKey?: string } = {},
  ): Promise<Approval> {
    const { store } = this.core;
    const answer = parseInput({ input: approvalAnswerSchema }, given);
    const masked = await this.masker.masked(answer, async () => (await this.row(id)).run_id);
    return store.idempotency.once(claimOf(idempotencyKey, ['answer', id, answer]), (token) => async (trx, send) => {
      const { waiter, run_status } = await this.row(id, trx);
      const winner = await store.waits.settle(trx, id, () =>
        run_status === 'running' ? ({ ...masked, token } as Json) : null,
      );
      const approval = approvalOf(await this.row(id, trx));
      if (winner?.['token'] !== token) throw alreadyClosed(approval);
      await wake(trx, send, waiter, id);
      return approval;
    });
  }
}

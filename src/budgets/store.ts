import { randomUUID } from 'node:crypto';
import { treeOf } from '../engine/ids.js';
import type { Budget } from '../engine/run.js';
import type { Db } from '../store/database.js';

/** What has been spent against each `budget_usd`. */
export class SpendStore {
  constructor(private readonly db: Db) {}

  /** Returns a function that saves the payment. Repeated calls save it only once. */
  payment(budgets: Budget[], usd: number): () => Promise<unknown> {
    const id = randomUUID();
    const rows = budgets.map(({ runId }) => ({ tree: treeOf(runId), budget: runId, id, usd }));
    return () =>
      this.db
        .insertInto('braid_spend')
        .values(rows)
        .onConflict((clash) => clash.doNothing())
        .execute();
  }

  async spent({ runId }: Budget): Promise<number> {
    const row = await this.db
      .selectFrom('braid_spend')
      .select(this.db.fn.sum('usd').as('usd'))
      .where('tree', '=', treeOf(runId))
      .where('budget', '=', runId)
      .executeTakeFirstOrThrow();
    return Number(row.usd);
  }
}

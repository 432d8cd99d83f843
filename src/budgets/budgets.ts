import { BraidError, messageOf } from '../values/errors.js';
import { totalUsd, type Cost } from '../engine/cost.js';
import type { Log } from '../engine/effect.js';
import type { EffectCall } from '../engine/host.js';
import { outlast } from '../store/outages.js';
import { isDropped } from '../temporal/heartbeat.js';
import type { SpendStore } from './store.js';

/** Holds effects to the `budget_usd` of their run and of every run above it. */
export class Budgets {
  constructor(
    private readonly spend: SpendStore,
    private readonly log: Log,
  ) {}

  /** Waits for the store, so that an outage uses up none of the task's attempts. `signal` ends the wait. */
  async check({ budgets = [], run }: EffectCall, signal: AbortSignal): Promise<void> {
    const patience = { log: this.log, runId: run.id, isOver: () => signal.aborted };
    for (const budget of budgets) {
      const spent = await outlast(() => this.spend.spent(budget), patience);
      signal.throwIfAborted();
      if (spent < budget.usd) continue;
      throw new BraidError(
        'BUDGET_EXCEEDED',
        `Run ${budget.runId} has spent $${Number(spent.toFixed(6))}, and its budget_usd is ${budget.usd}.`,
      );
    }
  }

  /** Never rejects, because a failure here would repeat a call that has been paid for. */
  async pay({ budgets, run }: EffectCall, cost: Cost): Promise<void> {
    if (!budgets?.length) return;
    const save = this.spend.payment(budgets, totalUsd(cost));
    await outlast(save, { log: this.log, runId: run.id, isOver: isDropped }).catch((error: unknown) =>
      this.log.warn({ run_id: run.id, error: messageOf(error) }, 'A payment was not counted against its budget'),
    );
  }
}

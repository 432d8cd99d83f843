import { setTimeout as sleep } from 'node:timers/promises';
import { BraidError, messageOf } from '../values/errors.js';
import { totalUsd, type Cost } from '../engine/cost.js';
import type { Log } from '../engine/effect.js';
import type { EffectCall } from '../engine/host.js';
import type { SpendStore } from './store.js';

const PAYMENT_TRIES = 60;

/** Holds effects to the `budget_usd` of their run and of every run above it. */
export class Budgets {
  constructor(
    private readonly spend: SpendStore,
    private readonly log: Log,
  ) {}

  async check({ budgets = [] }: EffectCall): Promise<void> {
    for (const budget of budgets) {
      const spent = await this.spend.spent(budget);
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
    for (let tries = 1; tries <= PAYMENT_TRIES; tries++) {
      try {
        await save();
        return;
      } catch (error) {
        this.log.warn({ run_id: run.id, error: messageOf(error) }, 'A payment is not yet counted against its budget');
        await sleep(1000);
      }
    }
  }
}

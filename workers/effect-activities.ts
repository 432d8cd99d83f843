import { CancelledFailure } from '@temporalio/common';
import type { EffectNode } from '../src/engine/effect.js';
import type { EffectCall, Outcome } from '../src/engine/host.js';
import { failureOf, type Dispatch } from '../src/temporal/protocol.js';
import type { EffectRunner } from './effects.js';
import { runDispatched, type DispatchRules } from './dispatch.js';

export type EffectActivity = (call: EffectCall, dispatch?: Dispatch) => Promise<Outcome>;

/** Gives each node its own activity type, so that Temporal UI shows the node. `default` serves unknown nodes. */
export function effectActivities(
  runner: EffectRunner,
  nodes: readonly EffectNode[],
  rules: DispatchRules,
): Record<string, EffectActivity> {
  const activity: EffectActivity = (call, dispatch = {}) =>
    runDispatched(dispatch, rules, async ({ cancelled, dropped, interrupted }) => {
      const outcome = await runner.run(call, { stopped: cancelled, dropped }, interrupted);
      if (!outcome.error) return outcome;
      // The task has not failed: this error makes Temporal give the call to another worker.
      if (dropped.reason) throw new Error('The worker gave the call up.');
      throw cancelled.reason && outcome.uncertain && !outcome.cost
        ? new CancelledFailure('The task was stopped.')
        : failureOf(outcome.error, outcome);
    });
  return Object.fromEntries([...nodes.map(({ type }) => type), 'default'].map((type) => [type, activity]));
}

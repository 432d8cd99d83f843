import { CancelledFailure } from '@temporalio/common';
import type { EffectNode } from '../src/engine/effect.js';
import type { EffectCall, Outcome } from '../src/engine/host.js';
import { Stop } from '../src/engine/stop.js';
import { failureOf } from '../src/temporal/protocol.js';
import type { EffectRunner } from './effects.js';
import { withHeartbeat } from '../src/temporal/heartbeat.js';

type EffectActivity = (call: EffectCall) => Promise<Outcome>;

/** One activity type for each node, so that Temporal UI shows which it is. `default` answers for a node that is missing. */
export function effectActivities(runner: EffectRunner, nodes: readonly EffectNode[]): Record<string, EffectActivity> {
  const activity: EffectActivity = (call) =>
    withHeartbeat(async ({ cancelled, dropped, attempt }) => {
      const stop = new Stop();
      stop.follow(cancelled);
      stop.follow(dropped);
      const outcome = await runner.run(call, stop, attempt > 1);
      if (!outcome.error) return outcome;
      // Not the task's failure: Temporal gives the call to another worker.
      if (dropped.reason) throw new Error('The worker gave the call up.');
      throw cancelled.reason && outcome.uncertain && !outcome.cost
        ? new CancelledFailure('The task was stopped.')
        : failureOf(outcome.error, outcome);
    });
  return Object.fromEntries([...nodes.map(({ type }) => type), 'default'].map((type) => [type, activity]));
}

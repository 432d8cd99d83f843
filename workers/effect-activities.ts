import { CancelledFailure, type RawValue } from '@temporalio/common';
import type { EffectNode, Log } from '../src/engine/effect.js';
import type { EffectCall } from '../src/engine/host.js';
import { outlast } from '../src/store/outages.js';
import { isStale } from '../src/temporal/heartbeat.js';
import { encodeAhead, type LargeValues } from '../src/temporal/payloads.js';
import { failureOf, type Dispatch } from '../src/temporal/protocol.js';
import type { EffectRunner } from './effects.js';
import { runDispatched, type DispatchRules } from './dispatch.js';

/** Resolves to the call's `Outcome`, already encoded. */
export type EffectActivity = (call: EffectCall, dispatch?: Dispatch) => Promise<RawValue>;

interface EffectRules extends DispatchRules {
  values: LargeValues;
  log: Log;
}

/** The task has not failed: this error makes Temporal give the call to another worker. */
const givenUp = (): Error => new Error('The worker gave the call up.');

/** Gives each node its own activity type, so that Temporal UI shows the node. `default` serves unknown nodes. */
export function effectActivities(
  runner: EffectRunner,
  nodes: readonly EffectNode[],
  { values, log, ...rules }: EffectRules,
): Record<string, EffectActivity> {
  const activity: EffectActivity = (call, dispatch = {}) =>
    runDispatched(dispatch, rules, async ({ workflowId, cancelled, dropped, interrupted }) => {
      if (await isStale()) throw givenUp();
      const outcome = await runner.run(call, { stopped: cancelled, dropped }, interrupted);
      const { error, uncertain, cost } = outcome;
      if (error && dropped.reason) throw givenUp();
      // A cancellation carries no outcome, which a call that was left to finish must bring back.
      if (error && cancelled.reason && uncertain && !cost && !call.finishes)
        throw new CancelledFailure('The task was stopped.');
      // The SDK would save a large outcome only after the heartbeats have ended, and repeat the call if that failed.
      const patience = { log, runId: call.run.id, isOver: () => dropped.reason !== undefined };
      const save: LargeValues['save'] = (tree, bytes) => outlast(() => values.save(tree, bytes), patience);
      const encoded = await encodeAhead({ save }, workflowId, outcome);
      if (error) throw failureOf(error, encoded);
      return encoded;
    });
  return Object.fromEntries([...nodes.map(({ type }) => type), 'default'].map((type) => [type, activity]));
}

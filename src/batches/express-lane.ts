import type { Program } from '../definition/workflow.js';
import type { LaneHost, LaneJob } from '../engine/host.js';
import type { Claim, LaneOrder, LaneTurn } from '../engine/services.js';
import type { Stop } from '../engine/stop.js';
import { runLane } from './lane.js';
import { unlessStopped, type Attempt } from '../hosts/express/attempt.js';
import type { BatchStore } from './store/store.js';
import { runExpress } from '../hosts/express/run.js';

/** Runs one lane of a batch, and its items, in this process. The lane needs no journal: the store knows its item. */
export function runExpressLane(
  batches: BatchStore,
  attempt: Attempt,
  job: LaneJob,
  program: Program,
  stop: Stop,
  mustMove?: () => boolean,
): Promise<void> {
  const { services, launch } = attempt.setup;
  let claim: Claim | undefined;
  let isFirstOrder = true;
  let resumed = false;

  const advanceLane = async (turn: LaneTurn): Promise<LaneOrder> => {
    const pauses = turn.wantsMore && mustMove?.();
    const order = await attempt.patiently(() => batches.advance({ ...turn, pauses, lease: attempt.lease }));
    if (!order || (pauses && !order.claim)) return attempt.abandon();
    claim = order.claim;
    resumed = isFirstOrder && (claim?.isRepeat ?? false);
    isFirstOrder = false;
    return order;
  };
  const host: LaneHost = {
    express: true,
    services: { advanceLane, pin: (target, from) => attempt.patiently(() => services.pin(target, from)) },
    sleep: (ms, interrupt) => unlessStopped<boolean>(attempt.timer(Date.now() + ms, interrupt), interrupt, false),
    child: (start, interrupt) =>
      runExpress(attempt, start, { startedAt: claim?.claimedAt ?? Date.now(), resumed, inline: true }, interrupt),
    detach: (start) => attempt.patiently(() => launch(start)),
  };
  return runLane(host, job, program, stop);
}

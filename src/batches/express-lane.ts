import type { Program } from '../definition/workflow.js';
import type { LaneHost, LaneJob } from '../engine/host.js';
import type { Claim, LaneReply, LaneRequest } from '../engine/services.js';
import type { Stop } from '../engine/stop.js';
import { runLane } from './lane.js';
import { unlessStopped, type ActivityAttempt } from '../hosts/express/attempt.js';
import type { BatchStore } from './store/store.js';
import { runExpress } from '../hosts/express/run.js';

/** Runs one lane of a batch, and its items, in this process. The lane needs no journal: the store knows its item. */
export function runExpressLane(
  batches: BatchStore,
  attempt: ActivityAttempt,
  job: LaneJob,
  program: Program,
  stop: Stop,
  mustMove?: () => boolean,
): Promise<void> {
  const { services, launch } = attempt.setup;
  let claim: Claim | undefined;
  let isFirstReply = true;
  let resumed = false;

  const advanceLane = async (request: LaneRequest): Promise<LaneReply> => {
    const pauses = request.wantsMore && mustMove?.();
    const reply = await attempt.retrying(() => batches.advance({ ...request, pauses, lease: attempt.lease }));
    if (!reply || (pauses && !reply.claim)) return attempt.abandon();
    claim = reply.claim;
    resumed = isFirstReply && (claim?.isRepeat ?? false);
    isFirstReply = false;
    return reply;
  };
  const host: LaneHost = {
    express: true,
    services: { advanceLane, pin: (target, from) => attempt.retrying(() => services.pin(target, from)) },
    sleep: (ms, interrupt) => unlessStopped<boolean>(attempt.timer(Date.now() + ms, interrupt), interrupt, false),
    child: (start, interrupt) =>
      runExpress(attempt, start, { startedAt: claim?.claimedAt ?? Date.now(), resumed, inline: true }, interrupt),
    detach: (start) => attempt.retrying(() => launch(start)),
  };
  return runLane(host, job, program, stop);
}

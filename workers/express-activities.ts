import { CANCELLED, type Stop } from '../src/engine/stop.js';
import { ActivityAttempt, type ExpressSetup } from '../src/hosts/express/attempt.js';
import { runExpress } from '../src/hosts/express/run.js';
import type { Lease } from '../src/hosts/express/store.js';
import { EXPRESS_LANE, EXPRESS_RUN, type ExpressActivities, type ExpressRound } from '../src/temporal/protocol.js';
import { withHeartbeat } from '../src/temporal/heartbeat.js';

const EPOCHS_PER_ROUND = 1e9;

/** `isDraining` says that the worker is shutting down, so lanes should take no more items. */
export function expressActivities(setup: ExpressSetup, isDraining: () => boolean): ExpressActivities {
  function leased<Result>(
    names: Omit<Lease, 'epoch'>,
    { round, cancelled }: ExpressRound,
    work: (attempt: ActivityAttempt, stop: Stop, hasLease: boolean) => Promise<Result>,
  ): Promise<Result> {
    return withHeartbeat((activity) => {
      const attempt = new ActivityAttempt(setup, { ...names, epoch: round * EPOCHS_PER_ROUND + activity.attempt });
      attempt.abandoned.follow(activity.dropped);
      if (cancelled) activity.cancelled.trigger(CANCELLED);
      return new Promise((resolve, reject) => {
        attempt.abandoned.onStop(() => reject(new Error('This worker left the work to another.')));
        attempt
          .retrying(() => setup.journal.take(attempt.lease))
          .then((hasLease) => work(attempt, activity.cancelled, hasLease))
          .then(resolve, reject);
      });
    });
  }

  return {
    [EXPRESS_RUN]: (request, program, round) =>
      leased({ id: request.id, owner: request.id }, round, (attempt, stop, hasLease) => {
        if (!hasLease) return attempt.abandon();
        const placing = { startedAt: round.startedAt, resumed: attempt.lease.epoch > 1, inline: false };
        return runExpress(attempt, { request, program }, placing, stop);
      }),
    [EXPRESS_LANE]: (job, program, round) =>
      leased({ id: `${job.batch} lane ${job.lane}`, owner: job.caller.id }, round, async (attempt, stop, hasLease) => {
        // A task that was handed over outlives its terminated run, and would call a sealed lane again for ever.
        if (hasLease) await setup.runLane(attempt, job, program, stop, isDraining);
      }),
  };
}

import { CANCELLED, type Stop } from '../src/engine/stop.js';
import { Attempt, type ExpressSetup } from '../src/express/attempt.js';
import { runExpressLane } from '../src/express/lane.js';
import { runExpress } from '../src/express/run.js';
import { EXPRESS_LANE, EXPRESS_RUN, type ExpressActivities, type ExpressRound } from '../src/temporal/protocol.js';
import { withHeartbeat } from './heartbeat.js';

const EPOCHS_PER_ROUND = 1e9;

/** `isDraining` says that the worker is shutting down, so lanes should take no more items. */
export function expressActivities(setup: ExpressSetup, isDraining: () => boolean): ExpressActivities {
  function leased<Result>(
    id: string,
    { round, cancelled }: ExpressRound,
    work: (attempt: Attempt, stop: Stop) => Promise<Result>,
  ): Promise<Result> {
    return withHeartbeat((pulse) => {
      const attempt = new Attempt(setup, { id, epoch: round * EPOCHS_PER_ROUND + pulse.attempt });
      attempt.abandoned.follow(pulse.dropped);
      if (cancelled) pulse.cancelled.trigger(CANCELLED);
      return new Promise((resolve, reject) => {
        attempt.abandoned.onStop(() => reject(new Error('This worker left the work to another.')));
        attempt
          .patiently(() => setup.store.journal.take(attempt.lease))
          .then(() => work(attempt, pulse.cancelled))
          .then(resolve, reject);
      });
    });
  }

  return {
    [EXPRESS_RUN]: (request, program, round) =>
      leased(request.id, round, (attempt, stop) => {
        const placing = { startedAt: round.startedAt, resumed: attempt.lease.epoch > 1, inline: false };
        return runExpress(attempt, { request, program }, placing, stop);
      }),
    [EXPRESS_LANE]: (job, program, round) =>
      leased(`${job.batch} lane ${job.lane}`, round, (attempt, stop) =>
        runExpressLane(attempt, job, program, stop, { runItem: runExpress, mustMove: isDraining }),
      ),
  };
}

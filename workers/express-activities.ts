import { CANCELLED } from '../src/engine/stop.js';
import { ActivityAttempt, type ExpressSetup } from '../src/hosts/express/attempt.js';
import { runExpress } from '../src/hosts/express/run.js';
import type { Lease } from '../src/hosts/express/store.js';
import { EXPRESS_LANE, EXPRESS_RUN, type ExpressActivities, type ExpressRound } from '../src/temporal/protocol.js';
import { runDispatched, type Dispatched, type DispatchRules } from './dispatch.js';

const EPOCHS_PER_ROUND = 1e9;

/** `isDraining` says that the worker is shutting down, so lanes should take no more items. */
export function expressActivities(
  setup: ExpressSetup,
  rules: DispatchRules,
  isDraining: () => boolean,
): ExpressActivities {
  function leased<Result>(
    names: Omit<Lease, 'epoch'>,
    { round, cancelled, ...dispatch }: ExpressRound,
    work: (attempt: ActivityAttempt, activity: Dispatched, hasLease: boolean) => Promise<Result>,
  ): Promise<Result> {
    return runDispatched(dispatch, rules, (activity) => {
      const attempt = new ActivityAttempt(setup, { ...names, epoch: round * EPOCHS_PER_ROUND + activity.attempt });
      attempt.abandoned.follow(activity.dropped);
      if (cancelled) activity.cancelled.trigger(CANCELLED);
      return new Promise((resolve, reject) => {
        attempt.abandoned.onStop(() => reject(new Error('This worker left the work to another.')));
        attempt
          .retrying(() => setup.journal.take(attempt.lease))
          .then((hasLease) => work(attempt, activity, hasLease))
          .then(resolve, reject);
      });
    });
  }

  return {
    [EXPRESS_RUN]: (request, program, round) =>
      leased({ id: request.id, owner: request.id }, round, (attempt, { cancelled, interrupted }, hasLease) => {
        if (!hasLease) return attempt.abandon();
        const placement = { startedAt: round.startedAt, resumed: interrupted || round.round > 0, inline: false };
        return runExpress(attempt, { request, program }, placement, cancelled);
      }),
    [EXPRESS_LANE]: (job, program, round) =>
      leased(
        { id: `${job.batch} lane ${job.lane}`, owner: job.caller.id },
        round,
        async (attempt, { cancelled }, hasLease) => {
          // With no lease, just return: a handed-over task outlives its terminated run, and would retry for ever.
          if (hasLease) await setup.runLane(attempt, job, program, cancelled, isDraining);
        },
      ),
  };
}

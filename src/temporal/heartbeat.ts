import { Context } from '@temporalio/activity';
import { CANCELLED, Stop } from '../engine/stop.js';

const HEARTBEAT_EVERY_MS = 500;

export interface ActivityState {
  /** The workflow asked for the activity to be cancelled. */
  cancelled: Stop;
  /** Temporal has given this attempt up, or the worker is shutting down. Another attempt may follow. */
  dropped: Stop;
}

/** Runs an activity's work with heartbeats, which are also how word of a cancellation arrives. */
export async function withHeartbeat<Result>(work: (activity: ActivityState) => Promise<Result>): Promise<Result> {
  const context = Context.current();
  const activity = { cancelled: new Stop(), dropped: new Stop() };
  const onAbort = (): void =>
    (context.cancellationDetails?.cancelRequested ? activity.cancelled : activity.dropped).trigger(CANCELLED);
  if (context.cancellationSignal.aborted) onAbort();
  else context.cancellationSignal.addEventListener('abort', onAbort);
  const timer = setInterval(() => context.heartbeat(), HEARTBEAT_EVERY_MS);
  try {
    return await work(activity);
  } finally {
    clearInterval(timer);
  }
}

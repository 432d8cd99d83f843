import { formatDuration } from '../values/duration.js';
import type { Host } from './host.js';
import { CANCELLED, Stop } from './stop.js';

export interface Limit {
  ms: number | undefined;
  /** What the error says has timed out, such as "The task". */
  subject: string;
  /** The setting that the limit came from. */
  source: string;
}

/** Runs `work` with a stop that follows `outer`, and that is also triggered when the time is up. */
export async function withTimeout<Result>(
  host: Host,
  { ms, subject, source }: Limit,
  outer: Stop,
  work: (stop: Stop) => Promise<Result>,
): Promise<[Result, Stop]> {
  if (!ms) return [await work(outer), outer];
  const stop = new Stop();
  const timer = new Stop();
  const unfollow = stop.follow(outer);
  void host.sleep(ms, timer, `${formatDuration(ms)}: ${source}`).then((elapsed) => {
    const message = `${subject} timed out after ${formatDuration(ms)} (${source}).`;
    if (elapsed) stop.trigger({ status: 'timeout', error: { code: 'TIMEOUT', message } });
  });
  try {
    return [await work(stop), stop];
  } finally {
    unfollow();
    timer.trigger(CANCELLED);
  }
}

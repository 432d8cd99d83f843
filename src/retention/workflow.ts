// Runs in Temporal's sandbox.
import { continueAsNew, proxyActivities, sleep } from '@temporalio/workflow';

export interface RetentionActivities {
  /** Resolves to the time until the next sweep, which follows the worker's setting. */
  sweepExpired(): Promise<number>;
}

const activities = proxyActivities<RetentionActivities>({
  startToCloseTimeout: '1 day',
  heartbeatTimeout: '30s',
  retry: { initialInterval: '1s', backoffCoefficient: 2, maximumInterval: '10m' },
});

/** Each task queue has one retention workflow, which never ends. */
export async function braidRetention(waitMs: number): Promise<void> {
  await sleep(waitMs, { summary: 'wait for the next sweep' });
  await continueAsNew(await activities.sweepExpired());
}

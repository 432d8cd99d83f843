import { scheduleActivity, scheduleLocalActivity, type ActivityOptions } from '@temporalio/workflow';
import type { Commands } from './commands.js';
import type { NamedOptions } from './local-activity-ids.js';

/** Each pause is about a quarter of the outage so far, so a short outage delays a run only briefly. */
const UNTIL_ANSWERED: ActivityOptions = {
  startToCloseTimeout: '5m',
  heartbeatTimeout: '10s',
  retry: { initialInterval: '200ms', backoffCoefficient: 1.3, maximumInterval: '1m' },
};

/**
 * Calls the store until it answers. The call begins as a local activity, which is fast, but adds events for as long as it
 * runs or is retried. So the worker soon fails it, and it goes on as an ordinary activity, whose retries add no event.
 */
export function callStore(
  commands: Commands,
  name: string,
  args: unknown[],
  optionsOf: () => NamedOptions,
): Promise<unknown> {
  const untilAnswered = (): Promise<unknown> => {
    const { activityId, summary } = optionsOf();
    return scheduleActivity(name, args, { ...UNTIL_ANSWERED, activityId, summary });
  };
  return commands.send('localActivity', undefined, () => scheduleLocalActivity(name, args, optionsOf()), {
    orElse: () => commands.send('activity', undefined, untilAnswered, { values: args }),
  });
}

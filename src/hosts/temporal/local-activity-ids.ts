// The bundle loads this file by its path.
import type { LocalActivityOptions, WorkflowInterceptors } from '@temporalio/workflow';

export type NamedOptions = LocalActivityOptions & { activityId?: string };

/** Temporal compares a local activity's id on replay, but the SDK has no option for it. This adds `activityId`. */
export function interceptors(): WorkflowInterceptors {
  const ids = new Map<number | null | undefined, string | undefined>();
  return {
    outbound: [
      {
        scheduleLocalActivity(input, next) {
          ids.set(input.seq, (input.options as NamedOptions).activityId);
          return next(input);
        },
      },
    ],
    internals: [
      {
        concludeActivation(input, next) {
          for (const { scheduleLocalActivity: command } of input.commands) {
            if (command) command.activityId = ids.get(command.seq) ?? command.activityId;
          }
          ids.clear();
          return next(input);
        },
      },
    ],
  };
}

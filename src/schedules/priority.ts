import type { Priority } from '@temporalio/common';

/** Temporal has five levels, of which 1 is served first. */
export function temporalPriority(priority: number): Priority {
  return { priorityKey: 3 - Math.max(-2, Math.min(2, priority)) };
}

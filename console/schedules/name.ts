import type { ScheduleView } from '../../src/schedules/contract.js';

export function nameOf({ label, id }: ScheduleView): string {
  return label ?? `Schedule ${id}`;
}

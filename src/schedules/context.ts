import type { Catalog } from '../catalog/catalog.js';
import type { Launcher } from '../client/launcher.js';
import type { TemporalLink } from '../client/temporal.js';
import type { ScheduleStore } from '../store/schedules.js';

/** What the schedule service and its activities are built on. */
export interface ScheduleContext {
  store: ScheduleStore;
  temporal: TemporalLink;
  catalog: Catalog;
  launcher: Launcher;
}

import type { Client } from '@temporalio/client';
import type { Catalog } from '../catalog/catalog.js';
import type { Launcher } from '../client/launcher.js';
import type { ScheduleStore } from '../store/schedules.js';

/** What the schedule service and its activities are built on. */
export interface ScheduleContext {
  store: ScheduleStore;
  client: Client;
  taskQueue: string;
  catalog: Catalog;
  launcher: Launcher;
}

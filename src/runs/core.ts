import type { Catalog } from '../catalog/catalog.js';
import type { Log } from '../engine/effect.js';
import type { Store } from '../stores.js';
import type { BraidOptions } from '../options.js';
import type { Records } from './records.js';
import type { TemporalLink } from '../temporal/link.js';

/** What every operation, and a worker, is built on. */
export interface Core {
  options: BraidOptions;
  log: Log;
  store: Store;
  temporal: TemporalLink;
  catalog: Catalog;
  records: Records;
}

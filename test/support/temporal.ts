import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startTemporal, type EmbeddedTemporal, type TemporalOptions } from '../../cli/embedded/temporal.js';

/** A real Temporal server on free ports. `stop` also removes its data. */
export async function startTestTemporal(options: Omit<TemporalOptions, 'dataDir'> = {}): Promise<EmbeddedTemporal> {
  const dataDir = await mkdtemp(join(tmpdir(), 'braid-temporal-'));
  const server = await startTemporal({ dataDir, port: 0, uiPort: 0, ui: false, ...options });
  return { ...server, stop: () => server.stop().then(() => rm(dataDir, { recursive: true, force: true })) };
}

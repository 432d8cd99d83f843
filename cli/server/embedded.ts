import type { TemporalOptions as Connecting } from '../../src/temporal/link.js';
import { BraidError } from '../../src/values/errors.js';
import type { Log } from '../../src/engine/effect.js';
import { startTemporal, type TemporalOptions } from '../embedded/temporal.js';
import type { Lifetime } from './lifetime.js';

const DEATHS_PER_MINUTE = 3;

export const portOf = (address = ''): number => Number(address.split(':').pop());

/** Starts the embedded Temporal, and starts it again on the same ports if it dies. */
export async function keepTemporal(
  options: TemporalOptions,
  life: Lifetime,
  log: Log,
  beforeRestart: () => void,
): Promise<Connecting> {
  let server = await startTemporal(options);
  const { address, uiUrl } = server;
  life.onEnd(() => server.stop());

  const supervise = async (): Promise<void> => {
    for (let deaths: number[] = []; ;) {
      await server.exited;
      if (life.isEnding) return;
      beforeRestart();
      deaths = [...deaths.filter((at) => at > Date.now() - 60_000), Date.now()];
      if (deaths.length > DEATHS_PER_MINUTE) {
        throw new BraidError('TEMPORAL_FAILED', `It keeps ending. Its log is temporal.log in ${options.dataDir}`);
      }
      log.warn({ pid: server.pid }, 'Temporal ended; starting it again');
      server = await startTemporal({ ...options, port: portOf(address), uiPort: portOf(uiUrl) });
    }
  };
  // A worker cannot shut down in order without its server.
  supervise().catch((error: Error) => life.abandon(`Temporal is down. ${error.message}`));
  return { address, uiUrl };
}

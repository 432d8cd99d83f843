import { BraidError } from '../../src/values/errors.js';
import { dataFolder, envOf, type GlobalOptions } from '../settings.js';
import { DataFolder } from './data-folder.js';
import { Lifetime } from './lifetime.js';
import { openLog } from './log.js';
import { openMonitor } from './monitor.js';
import { braidOptions, openApi, openBraid, openWorker } from './parts.js';

/** One role of a production setup. Any number of each can run, so neither takes the data folder's lock. */
export async function serveRole(role: 'api' | 'worker', flags: GlobalOptions): Promise<void> {
  const env = envOf(flags);
  const needs = (variable: string, why: string): BraidError =>
    new BraidError('INVALID_SETTING', `\`braid ${role}\` needs ${variable}${why}`);
  if (role === 'api' && env['DATABASE_URL'] && !env['BRAID_API_KEY']) {
    throw needs('BRAID_API_KEY beside DATABASE_URL', ', so that all its copies take the same key.');
  }
  const folder = new DataFolder(dataFolder(flags));
  const log = await openLog(env);
  const life = new Lifetime(log);

  await life.run(async () => {
    const { temporal, ...options } = await braidOptions(env, folder, log);
    if (!temporal) throw needs('TEMPORAL_ADDRESS', '. `braid serve` runs a Temporal of its own.');
    const monitor = await openMonitor(env, life);
    if (role === 'worker') {
      // With no --workflows it reads the API's copies of the files, and must not replace them with those of its own folder.
      const braid = await openBraid({ ...options, temporal }, life, monitor);
      await openWorker(braid, life);
      monitor?.ready(() => braid.checkHealth());
      return log.info({ temporal: temporal.address }, 'The worker is ready');
    }
    const braid = await openBraid(
      { ...options, temporal, workflows: options.workflows ?? process.cwd() },
      life,
      monitor,
    );
    const { url } = await openApi(braid, env, env['BRAID_API_KEY']?.trim() ?? folder.key(), life);
    monitor?.ready(() => braid.checkHealth());
    log.info({ url }, 'The API is ready');
  });
}

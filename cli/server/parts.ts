// The parts that `serve`, `api` and `worker` are put together from. Each is loaded only by the roles that run it.
import type { Api } from '../../api/server.js';
import type { Braid } from '../../src/braid.js';
import { optionsFromEnv, type BraidOptions } from '../../src/options.js';
import { BraidError } from '../../src/values/errors.js';
import type { Log } from '../../src/engine/effect.js';
import type { BraidWorker } from '../../workers/worker.js';
import { LOOPBACK } from '../embedded/ports.js';
import { portSetting, type Env } from '../settings.js';
import { userNodes } from '../user-nodes.js';
import type { DataFolder } from './data-folder.js';
import type { Lifetime } from './lifetime.js';
import type { Monitor } from './monitor.js';

export const DEFAULT_PORT = 7400;

export async function braidOptions(
  env: Env,
  folder: DataFolder,
  log: Log,
): Promise<Partial<BraidOptions> & { database: string }> {
  const options = optionsFromEnv(env);
  if (!options.database) folder.create();
  const database = options.database ?? folder.file('braid.db');
  return { ...options, database, workflows: env['BRAID_WORKFLOWS'], nodes: await userNodes(env), log };
}

export async function openBraid(options: BraidOptions, life: Lifetime, monitor?: Monitor): Promise<Braid> {
  const { Braid } = await import('../../src/braid.js');
  const braid = await Braid.connect({ ...options, observer: monitor?.observer });
  life.onEnd(() => braid.close());
  return braid;
}

export async function openWorker(braid: Braid, life: Lifetime): Promise<BraidWorker> {
  const { startWorker } = await import('../../workers/worker.js');
  const worker = await startWorker(braid);
  worker.stopped.catch((error: unknown) => life.fail(error));
  life.onEnd(() => worker.stop());
  return worker;
}

/** With `orAnother`, the default port gives way to a free one if it is taken. A port that was asked for never does. */
export async function openApi(braid: Braid, env: Env, apiKey: string, life: Lifetime, orAnother = false): Promise<Api> {
  const { startApi } = await import('../../api/server.js');
  const host = env['BRAID_HOST'] ?? LOOPBACK;
  const given = portSetting(env, 'BRAID_PORT');
  const port = given ?? DEFAULT_PORT;
  const api = await startApi(braid, { host, port, apiKey }).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'EADDRINUSE' && orAnother && given === undefined)
      return startApi(braid, { host, port: 0, apiKey });
    if (!error.syscall) throw error;
    const cause = error.code === 'EADDRINUSE' ? 'The port is in use. Choose another with --port.' : error.message;
    throw new BraidError('INVALID_SETTING', `The API cannot listen on ${host}:${port}. ${cause}`);
  });
  life.onEnd(() => api.close());
  return api;
}

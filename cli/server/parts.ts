// The parts that `serve`, `api` and `worker` are put together from. Each is loaded only by the roles that run it.
import type { Server } from 'node:http';
import type { Braid } from '../../src/client/braid.js';
import { optionsFromEnv, type BraidOptions } from '../../src/client/options.js';
import { BraidError, messageOf } from '../../src/definition/errors.js';
import type { Log } from '../../src/engine/effect.js';
import type { BraidWorker } from '../../workers/worker.js';
import { freePort, LOOPBACK, probePort } from '../embedded/ports.js';
import { portSetting, type Env } from '../settings.js';
import { userNodes } from '../user-nodes.js';
import type { DataFolder } from './data-folder.js';
import type { Lifetime } from './lifetime.js';

const DEFAULT_PORT = 7400;

export interface Listening {
  host: string;
  port: number;
  /** As a client on this machine reaches it. */
  url: string;
}

/** With `orAnother`, a default port that is taken gives way to a free one. A port that was asked for never does. */
export async function chooseAddress(env: Env, orAnother: boolean): Promise<Listening> {
  const host = env['BRAID_HOST'] ?? LOOPBACK;
  const given = portSetting(env, 'BRAID_PORT');
  const wanted = given ?? DEFAULT_PORT;
  const port = await (given === undefined && orAnother ? freePort : probePort)(wanted, host).catch((error: unknown) => {
    throw new BraidError('INVALID_SETTING', `The API cannot listen on ${host}:${wanted}: ${messageOf(error)}`);
  });
  if (port === undefined) {
    throw new BraidError('PORT_IN_USE', `Port ${wanted} is in use. Choose another with --port.`, { kind: 'conflict' });
  }
  const name = host === '0.0.0.0' || host === '::' ? LOOPBACK : host.includes(':') ? `[${host}]` : host;
  return { host, port, url: `http://${name}:${port}` };
}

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

export async function openBraid(options: BraidOptions, life: Lifetime): Promise<Braid> {
  const { Braid } = await import('../../src/client/braid.js');
  const braid = await Braid.connect(options);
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

export async function openApi(
  braid: Braid,
  { host, port }: Listening,
  apiKey: string,
  life: Lifetime,
): Promise<Server> {
  const { startApi } = await import('../../api/server.js');
  const api = await startApi(braid, { host, port, apiKey });
  life.onEnd(() => api.close());
  return api.server;
}

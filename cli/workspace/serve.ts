import { setTimeout as sleep } from 'node:timers/promises';
import { optionsFromEnv } from '../../src/options.js';
import { type TemporalOptions } from '../../src/temporal/link.js';
import { BraidError, messageOf } from '../../src/values/errors.js';
import type { Log } from '../../src/engine/effect.js';
import type { AllowList } from '../../src/workspaces/local/command-line.js';
import type { Folder } from '../../src/workspaces/local/folder.js';
import type { Link } from '../../src/workspaces/service.js';
import { startWorkspaceWorker, type WorkspaceApi, type WorkspaceWorker } from '../../workers/workspace.js';
import { reconnect, type Connection } from '../client/connect.js';
import { envOf, type Env, type GlobalOptions } from '../settings.js';

const CHECK_EVERY_MS = 2000;
const LOOPBACK = /^(127\.|localhost\b|\[::1\])/;

export interface Serving {
  connection: Connection;
  options: GlobalOptions;
  folder: Folder;
  allowList: AllowList;
  log: Log;
}

async function temporalOf({ api }: Connection, env: Env): Promise<TemporalOptions> {
  const { address, namespace } = await api.get<Link>('/workspaces/link');
  // That address would lead to whatever runs on this machine.
  if (!env['TEMPORAL_ADDRESS'] && LOOPBACK.test(address) && !LOOPBACK.test(new URL(api.url).host)) {
    const message = `The server at ${api.url} reaches Temporal at ${address}. Set TEMPORAL_ADDRESS to reach it from here.`;
    throw new BraidError('INVALID_SETTING', message);
  }
  return optionsFromEnv({ TEMPORAL_ADDRESS: address, ...env, TEMPORAL_NAMESPACE: namespace })
    .temporal as TemporalOptions;
}

/** Serves a folder, and follows the server when that comes back on other ports. */
export async function serveWorkspace({ connection, options, ...rest }: Serving): Promise<WorkspaceWorker> {
  // With the key, so that it is masked in whatever the workspace gives back.
  const env = { ...envOf(options), BRAID_API_KEY: connection.api.key };
  const api: WorkspaceApi = {
    get: (path) => connection.api.get(path),
    post: (path, body) => connection.api.post(path, body),
  };
  let temporal = await temporalOf(connection, env);
  let worker = await startWorkspaceWorker({ ...rest, env, api, temporal });
  const ending = new AbortController();

  let isLost = false;
  async function followServer(): Promise<void> {
    try {
      const now = await temporalOf(connection, env);
      if (now.address !== temporal.address) {
        const moved = await startWorkspaceWorker({ ...rest, env, api, temporal: now });
        // It cannot finish while its own server is gone.
        worker.stop().catch(() => {});
        [worker, temporal] = [moved, now];
      }
      if (isLost) rest.log.info({}, 'The server is back');
      isLost = false;
    } catch (error) {
      if (!isLost) rest.log.warn({ error: messageOf(error) }, 'The workspace waits for its server');
      isLost = true;
      await reconnect(connection, options);
    }
  }

  async function serve(): Promise<void> {
    for (;;) {
      await Promise.race([sleep(CHECK_EVERY_MS, undefined, { signal: ending.signal }).catch(() => {}), worker.stopped]);
      if (ending.signal.aborted) return isLost ? undefined : worker.stop();
      await followServer();
    }
  }
  const stopped = serve();
  return {
    stopped,
    stop() {
      ending.abort();
      return stopped;
    },
  };
}

import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { BraidError, messageOf } from '../../src/values/errors.js';
import type { Observer } from '../../src/metrics/observer.js';
import { LOOPBACK } from '../embedded/ports.js';
import type { Env } from '../settings.js';
import type { Lifetime } from './lifetime.js';

const HEALTH_DEADLINE_MS = 6000;

export interface Monitor {
  observer: Observer;
  /** Until this is called, the process is not healthy. */
  ready(checkHealth: () => Promise<void>): void;
}

type Answer = [status: number, body: string, type?: string];

async function healthOf(check: () => Promise<void>): Promise<Answer> {
  const tooSlow = sleep(HEALTH_DEADLINE_MS, 'The store did not answer in time.', { ref: false });
  const problem = await Promise.race([check().catch(messageOf), tooSlow]);
  return problem === undefined ? [200, 'ok\n'] : [503, `${problem}\n`];
}

/** With BRAID_METRICS_PORT, serves `/metrics` and `/health` there. It is apart from the API, so it needs no key. */
export async function openMonitor(env: Env, life: Lifetime): Promise<Monitor | undefined> {
  const port = env['BRAID_METRICS_PORT'];
  if (port === undefined) return undefined;
  const host = env['BRAID_METRICS_HOST'] ?? LOOPBACK;
  const { collectDefaultMetrics, Registry } = await import('prom-client');
  const { prometheusObserver } = await import('../../src/metrics/prometheus.js');
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });

  let checkHealth: (() => Promise<void>) | undefined;
  const answer = async ({ url = '' }: IncomingMessage): Promise<Answer> => {
    const [path] = url.split('?');
    if (path === '/metrics') return [200, await registry.metrics(), registry.contentType];
    if (path !== '/health') return [404, 'This port serves /metrics and /health.\n'];
    if (life.isEnding) return [503, 'Shutting down.\n'];
    return checkHealth ? healthOf(checkHealth) : [503, 'Starting.\n'];
  };
  const server = createServer((request, response) => {
    answer(request).then(
      ([status, body, type = 'text/plain']) => response.writeHead(status, { 'content-type': type }).end(body),
      () => response.destroy(),
    );
  });
  try {
    await once(server.listen(Number(port), host), 'listening');
  } catch (error) {
    const message = `BRAID_METRICS_PORT: metrics cannot be served on ${host}:${port}: ${messageOf(error)}`;
    throw new BraidError('INVALID_SETTING', message);
  }
  life.onEnd(() => server.close().closeAllConnections());
  return { observer: prometheusObserver(registry), ready: (check) => (checkHealth = check) };
}

import type { onResponseHookHandler } from 'fastify';
import type { Log } from '../../src/engine/effect.js';
import type { Observer } from '../../src/metrics/observer.js';

/** One line a request. It names the route and not the URL, which can hold a callback's token. */
export function requestLog(log: Log, observer?: Observer): onResponseHookHandler {
  return ({ method, routeOptions, params }, { statusCode: status, elapsedTime }, done) => {
    const route = routeOptions.url ?? null;
    const { id, origin, task } = (params ?? {}) as Record<string, string | undefined>;
    const run_id = route?.startsWith('/api/v1/runs/') ? id : origin;
    const level = status >= 500 ? 'warn' : method === 'GET' && status < 400 ? 'debug' : 'info';
    log[level]({ method, route, status, duration_ms: Math.round(elapsedTime), run_id, task }, 'Request');
    observer?.requestServed(method, routeOptions.url, status, elapsedTime);
    done();
  };
}

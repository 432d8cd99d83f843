import type { Server } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';
import type { Braid } from '../src/braid.js';
import type { Log } from '../src/engine/effect.js';
import { createApplication } from './application.js';

/** How long a request that is no wait may take to finish once the server stops. */
const GRACE_MS = 10_000;
const IDLE_SWEEP_MS = 20;

export interface ApiOptions {
  host: string;
  port: number;
  apiKey: string;
  /** Default: Braid's own. */
  log?: Log;
}

export interface Api {
  url: string;
  server: Server;
  close(): Promise<void>;
}

/** Where this machine reaches a listening server. */
export function urlOf({ address, port }: AddressInfo): string {
  const host = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : address;
  return `http://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** Serves Braid's HTTP API. A port that is taken rejects with Node's own `EADDRINUSE` error. */
export async function startApi(braid: Braid, { host, port, apiKey, log = braid.core.log }: ApiOptions): Promise<Api> {
  const application = await createApplication(braid, { apiKey, log });
  const { server } = application.fastify;
  await application.fastify.listen({ host, port, backlog: 4096 });
  const url = urlOf(server.address() as AddressInfo);
  braid.core.options.publicUrl ??= url;
  return {
    url,
    server,
    async close() {
      // Node drops only the connections that are idle when it is told to close, not those that become so.
      const sweep = setInterval(() => server.closeIdleConnections(), IDLE_SWEEP_MS);
      const deadline = setTimeout(() => server.closeAllConnections(), GRACE_MS);
      await application.close().finally(() => {
        clearInterval(sweep);
        clearTimeout(deadline);
      });
    },
  };
}

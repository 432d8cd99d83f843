import type { OnApplicationBootstrap, OnApplicationShutdown, OnModuleDestroy } from '@nestjs/common';
import type { HttpAdapterHost } from '@nestjs/core';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Braid } from '../src/braid.js';
import { BraidError } from '../src/values/errors.js';
import { startWorker, type BraidWorker } from '../workers/worker.js';
import { createApplication, type Application } from './application.js';
import { urlOf } from './server.js';

export interface HostingOptions {
  /** Whether this process runs tasks. Default: true. */
  worker?: boolean;
  /** Serves the HTTP API and callback URLs under `path`, by default `/braid`. */
  routes?: { apiKey: string; path?: string };
}

function mountPathOf(given = '/braid'): string {
  const path = `/${given}`.replace(/^\/+/, '/').replace(/\/$/, '');
  if (/^(\/[\w.~-]+)+$/.test(path)) return path;
  throw new BraidError('INVALID_SETTING', `routes.path must be a path such as /braid, not "${given}".`);
}

/**
 * Braid's life inside another Nest application. Its routes are an application of their own, mounted as middleware,
 * so neither side's guards, pipes, filters or body parsers touch the other's requests.
 */
export class Hosting implements OnApplicationBootstrap, OnModuleDestroy, OnApplicationShutdown {
  private path = '';
  private application?: Application;
  private worker?: BraidWorker;

  constructor(
    private readonly braid: Braid,
    private readonly options: HostingOptions,
    private readonly host: HttpAdapterHost,
  ) {
    if (!options.routes) return;
    this.path = mountPathOf(options.routes.path);
    const route = (request: IncomingMessage, response: ServerResponse): void =>
      this.application?.fastify.routing(request, response);
    // As early as can be: on Express, a body parser that was added first would read the body.
    host.init$.subscribe(() => host.httpAdapter?.use(this.path, route) as unknown);
    this.setPublicUrl();
  }

  private setPublicUrl(): void {
    const { options } = this.braid.core;
    const given = options.publicUrl?.replace(/\/+$/, '');
    if (given) options.publicUrl = new URL(given).pathname.endsWith(this.path) ? given : given + this.path;
    this.host.listen$.subscribe(() => {
      const address = (this.host.httpAdapter.getHttpServer() as Server).address();
      if (address && typeof address === 'object') options.publicUrl ||= urlOf(address) + this.path;
    });
  }

  async onApplicationBootstrap(): Promise<void> {
    const { routes, worker = true } = this.options;
    const { log } = this.braid.core;
    if (routes && this.host.httpAdapter) {
      this.application = await createApplication(this.braid, { apiKey: routes.apiKey, log, basePath: this.path });
      log.info({ path: this.path }, "Braid's routes are mounted");
    }
    if (worker) this.worker = await startWorker(this.braid);
  }

  async onModuleDestroy(): Promise<void> {
    await Promise.allSettled([this.application?.close(), this.worker?.stop()]);
  }

  /** By now the application's own requests, which may use `Braid`, have ended. */
  onApplicationShutdown(): Promise<void> {
    return this.braid.close();
  }
}

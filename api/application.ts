import 'reflect-metadata';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyInstance } from 'fastify';
import { Braid } from '../src/client/braid.js';
import type { Log } from '../src/engine/effect.js';
import { CONTROLLERS } from './controllers.js';
import { readBodies } from './http/body.js';
import { ContractPipe } from './http/inputs.js';
import { keyGuard } from './http/key-guard.js';
import { factsOf, ProblemFilter, sendProblem } from './http/problems.js';
import { requestLog } from './http/request-log.js';
import { Waits } from './http/waits.js';

@Module({ controllers: CONTROLLERS })
class ApiModule {}

export interface Application {
  fastify: FastifyInstance;
  /** Ends long polls and streams, and lets other requests finish. */
  close(): Promise<void>;
}

/** Braid's routes as a Nest application of their own, ready for requests but not listening. */
export async function createApplication(braid: Braid, apiKey: string, log: Log): Promise<Application> {
  const adapter = new FastifyAdapter({
    skipMiddie: true,
    return503OnClosing: false,
    routerOptions: { maxParamLength: 2000, ignoreTrailingSlash: true },
    frameworkErrors: (error, _request, reply) =>
      sendProblem(reply, factsOf(error) ?? { status: 400, code: 'BAD_REQUEST', detail: error.message }),
  });
  const fastify = adapter.getInstance<FastifyInstance>();
  const waits = new Waits(fastify);
  fastify.addHook('onRequest', keyGuard(apiKey));
  fastify.addHook('onResponse', requestLog(log));
  readBodies(fastify);

  const module = { module: ApiModule, providers: [{ provide: Braid, useValue: braid }] };
  const app = await NestFactory.create<NestFastifyApplication>(module, adapter, {
    logger: false,
    bodyParser: false,
    abortOnError: false,
  });
  await app.useGlobalPipes(new ContractPipe()).useGlobalFilters(new ProblemFilter(log)).init();
  await fastify.ready();
  return {
    fastify,
    async close() {
      waits.end();
      await app.close();
    },
  };
}

import type { CanActivate, ExecutionContext } from '@nestjs/common';
import { ROUTE_ARGS_METADATA } from '@nestjs/common/constants.js';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { parseInput } from '../../src/definition/contract.js';
import { GUARDED } from './key-guard.js';

const NOTHING = { input: z.object({}, 'This route takes no body.') };

/**
 * Refuses a query or a body that the route has no parameter for, since the caller would believe that it took effect.
 * Routes with no key are left alone: webhook senders, mail scanners and load balancers add parameters of their own.
 */
export class UnreadInputGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const { routeOptions, query, body } = context.switchToHttp().getRequest<FastifyRequest>();
    if (!routeOptions.url?.startsWith(GUARDED)) return true;
    const parameters = Reflect.getMetadata(
      ROUTE_ARGS_METADATA,
      context.getClass(),
      context.getHandler().name,
    ) as object;
    const reads = (part: RouteParamtypes): boolean =>
      Object.keys(parameters ?? {}).some((key) => key.startsWith(`${part}:`));
    if (!reads(RouteParamtypes.QUERY)) parseInput(NOTHING, { ...(query as object) });
    if (!reads(RouteParamtypes.BODY)) parseInput(NOTHING, body ?? {});
    return true;
  }
}

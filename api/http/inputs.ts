import { createParamDecorator, type ArgumentMetadata, type PipeTransform } from '@nestjs/common';
import { ApiHeader } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { parseInput } from '../../src/definition/contract.js';

/** Checks `@Body({ schema })` and `@Query({ schema })` by the rules, and with the messages, of a node's input. */
export class ContractPipe implements PipeTransform {
  transform(value: unknown, { schema, type }: ArgumentMetadata): unknown {
    return schema ? parseInput({ input: schema as z.ZodType, formLike: type === 'query' }, value ?? {}) : value;
  }
}

export const limitParameter = (fallback: number, most = 500): z.ZodDefault<z.ZodCoercedNumber> =>
  z.coerce.number().int().min(1).max(most).default(fallback).describe('The most items to return.');

export const offsetParameter = z.coerce.number().int().min(0).default(0).describe('How many items to pass over.');

export const pageOf = <Item extends z.ZodType>(item: Item, id: string): z.ZodType =>
  z.object({ items: z.array(item), total: z.int().describe('Of all pages.') }).meta({ id });

const keyHeader = ApiHeader({
  name: 'Idempotency-Key',
  required: false,
  description: 'A repeat with the same key returns the first result. The same key with another request gets 409.',
});

/** The `Idempotency-Key` header, or `undefined`. */
export const IdempotencyKey = createParamDecorator(
  (_data, context) => context.switchToHttp().getRequest<FastifyRequest>().headers['idempotency-key'] || undefined,
  [
    (target, method = '') =>
      keyHeader(target, method, Object.getOwnPropertyDescriptor(target, method) as PropertyDescriptor),
  ],
);

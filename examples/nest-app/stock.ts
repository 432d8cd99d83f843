import { Injectable, Module } from '@nestjs/common';
import { defineNode, NodeError, z, type EffectNode } from 'braidflow';

/** Stands for any provider that an application already has. */
@Injectable()
export class Stock {
  private left = 10;
  private readonly reservations = new Map<string, number>();

  /** Returns how many are left, or `undefined` if there are too few. A repeat under one key takes nothing more. */
  reserve(quantity: number, key: string): number | undefined {
    if (!this.reservations.has(key) && quantity <= this.left) this.reservations.set(key, (this.left -= quantity));
    return this.reservations.get(key);
  }
}

@Module({ providers: [Stock], exports: [Stock] })
export class StockModule {}

export function reserveNode(stock: Stock): EffectNode {
  return defineNode({
    type: 'shop/reserve',
    description: 'Sets stock aside for an order.',
    input: z.object({ quantity: z.int().positive() }),
    output: z.object({ left: z.int() }),
    run({ quantity }, { idempotencyKey }) {
      const left = stock.reserve(quantity, idempotencyKey);
      if (left === undefined) throw new NodeError('OUT_OF_STOCK', `There are fewer than ${quantity} in stock.`);
      return { left };
    },
  });
}

// With a Temporal server up: npx tsc -p . && BRAID_API_KEY=secret node dist/main.js
// Then: curl localhost:3000/orders --json '{"quantity": 3}', and open http://localhost:3000/braid/docs
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { BraidModule } from 'braidflow/nest';
import { OrdersController } from './orders.controller.js';
import { reserveNode, Stock, StockModule } from './stock.js';

const { env } = process;

@Module({
  imports: [
    BraidModule.forRootAsync({
      imports: [StockModule],
      inject: [Stock],
      useFactory: (stock: Stock) => ({
        database: env['DATABASE_URL'] ?? 'shop.db',
        // A queue of its own, since another Braid's workers have neither this node nor this database.
        temporal: { address: env['TEMPORAL_ADDRESS'] ?? '127.0.0.1:7233', taskQueue: 'shop' },
        nodes: [reserveNode(stock)],
        routes: env['BRAID_API_KEY'] ? { apiKey: env['BRAID_API_KEY'] } : undefined,
      }),
    }),
  ],
  controllers: [OrdersController],
})
class ShopModule {}

const app = await NestFactory.create(ShopModule, new FastifyAdapter());
await app.enableShutdownHooks().listen(env['PORT'] ?? 3000, '127.0.0.1');
console.log(`The shop is at ${await app.getUrl()}`);

import { sql } from 'kysely';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../src/store/database.js';
import { startPostgres } from '../support/postgres.js';

test('connections that Postgres drops just as they open do not use up the pool', async () => {
  const postgres = await startPostgres({ fsync: 'off' });
  onTestFinished(() => postgres.stop());
  const url = new URL(postgres.url);
  const port = Number(url.port);
  let isDropping = true;
  const proxy = createServer((client) => {
    const server = connect(port, '127.0.0.1');
    const drop = () => [client, server].forEach((socket) => socket.destroy());
    client.on('data', (bytes) => (isDropping && bytes.includes('lock_timeout') ? drop() : server.write(bytes)));
    for (const socket of [client, server]) socket.on('error', drop).on('close', drop);
    server.pipe(client);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  url.port = proxy.address().port;

  const { db } = await openDatabase(url.href);
  const ask = () => sql`select 1 as one`.execute(db);
  // The pool has ten connections.
  for (let tries = 0; tries < 10; tries++) await expect(ask()).rejects.toThrow();
  isDropping = false;
  expect((await ask()).rows).toEqual([{ one: 1 }]);
  await db.destroy();
});

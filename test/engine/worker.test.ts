import { NativeConnection, Worker } from '@temporalio/worker';
import { expect, inject, test } from 'vitest';
import { WORKER_TUNING } from '../../workers/worker.js';

test('the SDK still reads the undeclared option that keeps a starved worker alive', async () => {
  const connection = await NativeConnection.connect({ address: inject('temporalAddress') });
  const worker = await Worker.create({
    ...WORKER_TUNING,
    connection,
    taskQueue: crypto.randomUUID(),
    activities: { idle: async () => undefined },
  });
  await worker.runUntil(async () => undefined);
  await connection.close();
  expect(worker.options.isolateExecutionTimeoutMs).toBe(600_000);
});

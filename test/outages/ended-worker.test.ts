import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, inject, test, vi } from 'vitest';
import { freePort } from '../../cli/embedded/ports.js';
import { TemporalWorker } from '../../workers/temporal-worker.js';
import { startBraid } from '../support/braid.js';
import { gate, post } from '../support/flows.js';
import { Role } from '../support/role.js';

test.concurrent.for(['serve', 'worker'])('braid %s exits when its worker ends', async (command, { expect }) => {
  const home = await mkdtemp(join(tmpdir(), 'braid-doomed-'));
  const env = {
    TEMPORAL_ADDRESS: inject('temporalAddress'),
    TEMPORAL_TASK_QUEUE: `braid-${randomUUID()}`,
    BRAID_PORT: await freePort(),
    NODE_OPTIONS: `--import ${new URL('doomed-worker.js', import.meta.url).href}`,
  };
  const role = new Role(command, env, home);
  try {
    await role.start();
    process.kill(role.pid, 'SIGUSR2');
    await expect.poll(() => role.crashes).toBe(1);
    expect([role.exitCode, role.lines.join('\n')]).toEqual([1, expect.stringContaining('The core gave up.')]);
  } finally {
    await role.kill();
    await rm(home, { recursive: true });
  }
});

test.concurrent('a worker that is ending is unhealthy while its calls in flight finish', async () => {
  const run = vi.spyOn(TemporalWorker.prototype, 'run');
  const t = await startBraid();
  const answered = gate();
  const server = await t.serve(() => answered.opened);
  await t.start({ tasks: { call: post(server, '/') } });
  await expect.poll(() => server.inFlight).toBe(1);
  run.mock.contexts[0].unexpectedErrorSubject.error(new Error('The core gave up.'));
  await setImmediate();
  await expect.soft(t.braid.checkHealth()).rejects.toMatchObject({ code: 'WORKER_STOPPED' });
  answered.open();
  await expect(t.stopWorker()).rejects.toThrow('The core gave up.');
  await Promise.all([server.close(), t.braid.close()]);
  await rm(t.home, { recursive: true });
});

import { randomUUID } from 'node:crypto';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, inject } from 'vitest';
import { stringify } from 'yaml';
import { Braid, type BraidOptions } from '../../src/index.js';
import { startWorker } from '../../workers/worker.js';
import { startServer, type Handler } from './http-server.js';

/**
 * A Braid with a store, a workflows folder and a task queue of its own, on the Temporal server that all tests share.
 * `tools/http` may call any loopback port.
 */
export async function startBraid(options: Partial<BraidOptions> = {}) {
  const home = await mkdtemp(join(tmpdir(), 'braid-test-'));
  const folder = join(home, 'workflows');
  await mkdir(folder);
  const settings = {
    database: join(home, 'braid.db'),
    temporal: { address: inject('temporalAddress'), taskQueue: `braid-${randomUUID()}` },
    workflows: folder,
    allowHosts: ['127.0.0.1'],
    env: {},
    ...(process.env.BRAID_TEST_LOG && { log: console }),
    ...options,
  };
  const braid = await Braid.connect(settings);
  let worker = await startWorker(braid);
  const servers = [];

  return {
    braid,
    home,
    folder,
    settings,
    /** Saves a workflow as a file, by default under a new name, and returns its path. */
    async write(definition, path = `flow-${randomUUID().slice(0, 8)}.yaml`) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(
        join(folder, path),
        typeof definition === 'string' ? definition : stringify(definition, { aliasDuplicateObjects: false }),
      );
      return path;
    },
    start: (definition, input?) => braid.start({ definition, input }),
    /** Runs a definition to its end. */
    run: (definition, input?) => braid.start({ definition, input, waitSeconds: 110 }),
    ended: (run) => braid.runs.get(run.id, { waitSeconds: 110 }),
    retry: (run) => braid.runs.retry(run.id, { waitSeconds: 110 }),
    /** Task records by id. */
    tasks: async (run) =>
      Object.fromEntries(((await braid.inspect(run.id, 'records')).tasks ?? []).map((task) => [task.id, task])),
    /** An HTTP server that is closed with the rest. */
    async serve(handler?: Handler) {
      const server = await startServer(handler);
      servers.push(server);
      return server;
    },
    cachedWorkflows: () => worker.cachedWorkflows(),
    stopWorker: () => worker.stop(),
    async restartWorker() {
      await worker.stop();
      worker = await startWorker(braid);
    },
    async close() {
      await Promise.all(servers.map((server) => server.close()));
      await worker.stop();
      await braid.close();
      await rm(home, { recursive: true, force: true });
    },
  };
}

export type TestBraid = Awaited<ReturnType<typeof startBraid>>;

/** One Braid for all the tests of a file. Its members are there once the tests begin. */
export function useBraid(options?: Partial<BraidOptions> | (() => Promise<Partial<BraidOptions>>)): TestBraid {
  const shared = {} as TestBraid;
  beforeAll(
    async () => void Object.assign(shared, await startBraid(typeof options === 'function' ? await options() : options)),
  );
  afterAll(() => shared.close());
  return shared;
}

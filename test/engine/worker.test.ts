import { sql } from 'kysely';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { WORKER_TUNING } from '../../workers/worker.js';
import { useBraid } from '../support/braid.js';
import { range, set } from '../support/flows.js';

// With this, the SDK's own worker could not even load the workflows.
Object.assign(WORKER_TUNING, { isolateExecutionTimeout: '1ms' });
const t = useBraid();

test("workflow code is not held to the SDK's time limit, which a starved machine would pass", async () => {
  const run = await t.run({ tasks: Object.fromEntries(range(500).map((n) => [`t${n}`, set({ n })])) });
  expect(run.status).toBe('completed');
});

test("a run's id is given out only once the run is listed, though the store refuses at first", async () => {
  const { launcher, core } = t.braid;
  const { db } = core.store.database;
  await t.stopWorker();
  await sql`create trigger refuse before insert on runs begin select raise(abort, 'not now'); end`.execute(db);
  const start = await launcher.plan({ definition: { tasks: { a: set() } } }, crypto.randomUUID());
  const listed = launcher.launch(start).then(() => core.store.runs.head(start.request.id));
  while (!(await core.temporal.describe(start.request.id))) await sleep(5);
  await sleep(50);
  await sql`drop trigger refuse`.execute(db);
  expect(await listed).toMatchObject({ status: 'running' });
});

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

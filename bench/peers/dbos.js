// The same work on DBOS: a workflow for each chain and each item, and a checkpointed step for each call.
import { DBOS } from '@dbos-inc/dbos-sdk';
import { post, serve } from './peer.js';
import { AT_ONCE, CHAIN_STEPS, ITEM_STEPS } from './work.js';

const steps = DBOS.registerWorkflow(async function steps(item, count) {
  let previous = 0;
  for (let step = 0; step < count; step++) previous = await DBOS.runStep(() => post(item, previous), { name: 'post' });
  return previous;
});

const lane = DBOS.registerWorkflow(async function lane(first, count) {
  const results = [];
  for (let item = first; item < count; item += AT_ONCE) results.push(await steps(item, ITEM_STEPS));
  return results;
});

// Child workflows in fixed lanes, which wait for no poll of a queue.
const batch = DBOS.registerWorkflow(async function batch(count) {
  const handles = [];
  for (let first = 0; first < AT_ONCE; first++) handles.push(await DBOS.startWorkflow(lane)(first, count));
  const results = [];
  for (const handle of handles) results.push(await handle.getResult());
  return results.flat();
});

// The fan-out that DBOS's guide to queues describes, polled far more often than by default.
const queuedBatch = DBOS.registerWorkflow(async function queuedBatch(count) {
  const handles = [];
  for (let item = 0; item < count; item++)
    handles.push(await DBOS.startWorkflow(steps, { queueName: 'items' })(item, ITEM_STEPS));
  const results = [];
  for (const handle of handles) results.push(await handle.getResult());
  return results;
});

DBOS.setConfig({
  name: 'bench',
  systemDatabaseUrl: process.argv[3],
  systemDatabasePoolSize: AT_ONCE + 5,
  logLevel: 'error',
  runAdminServer: false,
});
await DBOS.launch();
await DBOS.registerQueue('items', { workerConcurrency: AT_ONCE, minPollingIntervalMs: 10 });
serve({ chain: (item) => steps(item, CHAIN_STEPS), batch, queuedBatch });

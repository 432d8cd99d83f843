// The same work written by hand on Temporal, with the SDK's defaults: an activity for each call, and a child for each item.
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { post, serve } from './peer.js';
import { CHAIN_STEPS } from './work.js';

const address = process.argv[3];
const taskQueue = 'bench';
Runtime.install({ logger: new DefaultLogger('ERROR'), shutdownSignals: [] });

const client = new Client({ connection: await Connection.connect({ address, connectTimeout: '60s' }) });
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue,
  workflowsPath: fileURLToPath(new URL('./temporal-workflows.js', import.meta.url)),
  activities: { post },
});
const execute = (type, ...args) => client.workflow.execute(type, { taskQueue, workflowId: randomUUID(), args });
serve({ chain: (item) => execute('steps', item, CHAIN_STEPS), batch: (count) => execute('batch', count) });
await worker.run();

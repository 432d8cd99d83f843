// Fails a saga at its last task, with values just small enough to stay in the history, and shows what the history took.
// Usage: node bench/history.js [tasks]
import { Client, Connection } from '@temporalio/client';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { startCluster } from '../test/support/cluster.js';

const TASKS = Number(process.argv[2] ?? 1999);
const WIDTH = 20;
const text = 'x'.repeat(7500);

const calls = { '/do': 0, '/undo': 0 };
const server = createServer((request, response) => {
  calls[request.url]++;
  request.resume().on('end', () => response.end(text));
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const cluster = await startCluster();
const connection = await Connection.connect({ address: cluster.temporal.address });

try {
  const post = (path) => ({
    uses: 'tools/http',
    with: { url: `http://127.0.0.1:${server.address().port}${path}`, method: 'POST', body: '${{ inputs.text }}' },
  });
  const ids = Array.from({ length: TASKS }, (_, n) => `t${n}`);
  const link = (id, n) => [id, { ...post('/do'), after: n < WIDTH ? [] : [ids[n - WIDTH]], undo: post('/undo') }];
  const last = { uses: 'utils/fail', with: { message: 'It broke.' }, after: ids.slice(-WIDTH) };
  const definition = { max_parallelism: WIDTH, tasks: { ...Object.fromEntries(ids.map(link)), last } };
  const { body } = await cluster.call('POST', '/runs', { definition, input: { text } });

  const handle = new Client({ connection }).workflow.getHandle(body.id);
  await handle.result().catch(() => undefined);
  const { status, historyLength, historySize } = await handle.describe();
  console.log('| ended as | calls | undos | events | MiB |');
  const row = [status.name, calls['/do'], calls['/undo'], historyLength, (historySize / 2 ** 20).toFixed(1)];
  console.log(`| ${row.join(' | ')} |`);
  if (calls['/do'] !== TASKS || calls['/undo'] !== TASKS) process.exitCode = 1;
} finally {
  server.close().closeAllConnections();
  await connection.close();
  await cluster.stop();
}

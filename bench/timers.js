// Parks many runs on timers, and shows what that does to a worker's memory and to the time of a new run.
// Usage: node bench/timers.js [runs] [MB that each run fetches before it waits] [rows or text]
import { startByteServer } from '../test/production/limit-cases.js';
import { startCluster } from '../test/support/cluster.js';
import { query } from '../test/support/postgres.js';
import { peakMemoryMb } from '../test/support/role.js';
import { inParallel } from './harness/stage.js';
import { Connection } from '@temporalio/client';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const TOTAL = Number(process.argv[2] ?? 10_000);
const FETCHED_MB = Number(process.argv[3] ?? 0);
const IS_TEXT = process.argv[4] === 'text';
const STAGES = 4;
const SAMPLES = 100;
const PARKED_AT_ONCE = 20;
const DAY_SECONDS = 86_400;

/** Rows take several times as much memory and time as one text of their size. */
async function startRowServer() {
  const row = (id) => ({ id, customer: `customer-${id}`, status: 'open', total: id + 0.5, tags: ['a', 'b'] });
  const length = Math.ceil((FETCHED_MB * 1e6) / (JSON.stringify(row(100_000)).length + 1));
  const body = Buffer.from(JSON.stringify(Array.from({ length }, (_, index) => row(100_000 + index))));
  const rows = createServer((_request, response) =>
    response.setHeader('content-type', IS_TEXT ? 'text/plain' : 'application/json').end(body),
  );
  await once(rows.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${rows.address().port}`, close: () => rows.close().closeAllConnections() };
}

const server = await startByteServer();
const rowServer = await startRowServer();
const cluster = await startCluster();
const connection = await Connection.connect({ address: cluster.temporal.address });

async function start(workflow, expected, more) {
  const { body } = await cluster.call('POST', '/runs', { workflow, ...more });
  if (body.status !== expected) throw new Error(`A run is not ${expected}: ${JSON.stringify(body)}`);
  return body.id;
}

/** The median and the 95th percentile. */
async function timeNewRuns() {
  const times = [];
  while (times.length < SAMPLES) {
    const began = performance.now();
    await start('call', 'completed', { wait_seconds: 60 });
    times.push(performance.now() - began);
  }
  times.sort((a, b) => a - b);
  return [0.5, 0.95].map((share) => Math.round(times[Math.floor(SAMPLES * share)]));
}

async function parkOne() {
  const execution = { workflowId: await start('wait', 'running') };
  for (; ; await sleep(FETCHED_MB > 0 ? 250 : 50)) {
    const { history } = await connection.workflowService.getWorkflowExecutionHistory({
      namespace: 'default',
      execution,
    });
    const seconds = history.events.map((event) => event.timerStartedEventAttributes?.startToFireTimeout.seconds);
    if (seconds.some((length) => length > DAY_SECONDS / 2)) return;
  }
}

try {
  const call = { uses: 'tools/http', with: { url: `${server.url}/a/1` } };
  const wait = { uses: 'utils/delay', with: { duration: '1d' } };
  await cluster.call('POST', '/workflows', { name: 'call', tasks: { call } });
  const fetch = { uses: 'tools/http', with: { url: rowServer.url, timeout_seconds: 300 } };
  const before = FETCHED_MB > 0 ? { fetch, wait: { ...wait, after: ['fetch'] } } : { wait };
  await cluster.call('POST', '/workflows', { name: 'wait', tasks: { ...before, call: { ...call, after: ['wait'] } } });
  for (let warmUp = 0; warmUp < 3; warmUp++) await timeNewRuns();

  console.log("| waiting runs | worker's peak, MB | new run: median, ms | 95th percentile, ms |");
  for (let stage = 0; stage <= STAGES; stage++) {
    const endWatch = peakMemoryMb(cluster.workers[0]);
    if (stage > 0) await inParallel(TOTAL / STAGES, PARKED_AT_ONCE, parkOne);
    const times = await timeNewRuns();
    const [{ count }] = await query(cluster.postgres.url, "select count(*) from braid_runs where status = 'running'");
    console.log(`| ${[count, endWatch(), ...times].join(' | ')} |`);
  }
} finally {
  server.close();
  rowServer.close();
  await connection.close();
  await cluster.stop();
}

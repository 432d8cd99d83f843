// Records what this version leaves behind, for every later one to read. Run it once for each release, after a build.
import proto from '@temporalio/proto';
import Sqlite from 'better-sqlite3';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { startTemporal } from '../../dist/cli/embedded/temporal.js';
import { Braid, defineNode, NodeError } from '../../dist/src/index.js';
import { startWorker } from '../../dist/workers/worker.js';
import { CALLEES, callNode, FINISHED, WAITING } from './flows.js';

const { History } = proto.temporal.api.history.v1;
const WAIT = { waitSeconds: 60 };
/** Long enough, on a quiet machine, for every run to get as far as it can. */
const SETTLE_MS = 5000;

const node = callNode(async ({ step }, { signal }) => {
  if (step === 'held') await sleep(3_600_000, undefined, { signal });
  if (step === 'refused' || step === 'unavailable') throw new NodeError('NO', step, { transient: step !== 'refused' });
  return { step };
});

/** A model that calls its one tool, and then answers. */
async function startModel() {
  const toolCall = { id: 'call-1', type: 'function', function: { name: 'look', arguments: '{}' } };
  const server = createServer((request, response) => {
    void json(request).then(({ messages }) => {
      const message = messages.at(-1).role === 'tool' ? { content: 'Found.' } : { tool_calls: [toolCall] };
      const choice = {
        message: { role: 'assistant', ...message },
        finish_reason: message.content ? 'stop' : 'tool_calls',
      };
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ choices: [choice], usage: { prompt_tokens: 9, completion_tokens: 3 } }));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1`, OPENAI_API_KEY: 'the-key-of-the-model' };
}

async function play(braid) {
  const { client, taskQueue } = braid.core.temporal;
  for (const flow of [...CALLEES, ...FINISHED, ...WAITING]) await braid.workflows.register(JSON.stringify(flow));
  for (const { name } of FINISHED) {
    const run = await braid.start({ workflow: name, ...WAIT });
    console.log(`${name}: ${run.status}`);
    if (name.endsWith('failed')) await braid.runs.retry(run.id, WAIT);
  }
  const waiting = {};
  for (const { name } of [...WAITING, ...WAITING]) waiting[name] = (await braid.start({ workflow: name })).id;
  await braid.schedules.create({ workflow_id: 'child', run_at: '1s', timezone: 'UTC' });
  const yearly = await braid.schedules.create({ workflow_id: 'delay', run_at: '0 9 1 1 *', timezone: 'Europe/Berlin' });
  await braid.schedules.trigger(yearly.id);
  await client.workflow.start('braidRetention', { workflowId: 'retention-at-once', taskQueue, args: [1] });
  await sleep(SETTLE_MS);

  const { approval, event, ...others } = waiting;
  await braid.approvals.answer((await braid.approvals.list({ runId: approval })).items[0].id, { approved: true });
  await braid.events.send(event, 'paid', { amount: 5 });
  for (const id of Object.values(others)) await braid.runs.cancel(id, WAIT);
  await sleep(SETTLE_MS);
}

/** Identities and sticky queues name the machine, and stack traces its folders. */
const withoutMachine = (key, value) =>
  key === 'stackTrace' ? '' : typeof value === 'string' && value.includes(`@${hostname()}`) ? 'recorder' : value;

async function historiesOf({ workflow }) {
  const histories = [];
  for await (const { workflowId, runId, type, status } of workflow.list()) {
    const history = History.toObject(await workflow.getHandle(workflowId, runId).fetchHistory(), {
      longs: String,
      bytes: String,
    });
    histories.push({ workflowId, type, status: status.name, history });
  }
  return JSON.stringify(histories, withoutMachine);
}

const home = await mkdtemp(join(tmpdir(), 'braid-record-'));
const { version } = JSON.parse(await readFile(new URL('../../package.json', import.meta.url), 'utf8'));
const save = (path, bytes) => writeFile(new URL(`../fixtures/${path}`, import.meta.url), gzipSync(bytes, { level: 9 }));
const temporal = await startTemporal({ dataDir: home, port: 0, ui: false });
const database = join(home, 'braid.db');
const braid = await Braid.connect({ database, temporal, nodes: [defineNode(node)], env: await startModel() });
await startWorker(braid);
await play(braid);

await save(`histories/${version}.json.gz`, await historiesOf(braid.core.temporal.client));
new Sqlite(database).prepare('vacuum into ?').run(join(home, 'copy.db'));
await save(`data/${version}.db.gz`, await readFile(join(home, 'copy.db')));
await temporal.stop();
await rm(home, { recursive: true });
// The runs that were left open still hold the worker.
process.exit();

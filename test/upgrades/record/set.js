import proto from '@temporalio/proto';
import Sqlite from 'better-sqlite3';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Braid, startTemporal, startWorker } from '../product.js';
import { replayHistories } from '../replay/histories.js';
import { expressRunIds, replayJournal } from '../replay/journals.js';
import { copyStore, has, isWide, read, save } from '../sets.js';
import { recordingNode } from './calls.js';
import { playBasic } from './play-basic.js';
import { playWide } from './play-wide.js';
import { startServer } from './server.js';

const { History } = proto.temporal.api.history.v1;

/** Identities and sticky queues name the process, and stack traces the machine's folders. */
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

async function recordRuns(set, home, temporal) {
  const database = join(home, 'braid.db');
  const { node, calls, mend } = recordingNode();
  const { url, env } = await startServer();
  const braid = await Braid.connect({ database, temporal, nodes: [node], env, allowHosts: [new URL(url).host] });
  await startWorker(braid);
  const workflows = await (isWide(set) ? playWide : playBasic)({ braid, home, url, calls, mend });

  save(set, 'histories', await historiesOf(braid.core.temporal.client));
  new Sqlite(database).prepare('vacuum into ?').run(join(home, 'copy.db'));
  save(set, 'data', await readFile(join(home, 'copy.db')));
  save(set, 'notes', JSON.stringify({ workflows, calls }));
}

/** Replays the saved files, exactly as the tests will. */
async function recordReplays(set, home, temporal) {
  const braid = await Braid.connect({ ...copyStore(set, home), temporal });
  const histories = await replayHistories(braid, read(set, 'histories'));
  const failed = histories.find(({ error }) => error);
  if (failed) throw new Error(`${failed.id} does not replay. ${failed.error}`);
  const journals = [];
  for (const id of await expressRunIds(braid)) journals.push(await replayJournal(braid, id));
  save(set, 'expected', JSON.stringify({ histories, journals }));
}

export async function recordSet(set) {
  const home = await mkdtemp(join(tmpdir(), 'braid-record-'));
  const temporal = await startTemporal({ dataDir: home, port: 0, ui: false });
  try {
    if (!has(set, 'histories')) await recordRuns(set, home, temporal);
    await recordReplays(set, home, temporal);
  } finally {
    await temporal.stop();
    await rm(home, { recursive: true });
  }
}

// All that the recorder and the comparisons take from Braid. When a module moves, mend its path here.
import { openStore } from '../../src/stores.js';
import { Binding } from '../../src/temporal/binding.js';
import { TemporalLink } from '../../src/temporal/link.js';

export { startTemporal } from '../../cli/embedded/temporal.js';
export { Braid, defineNode, NodeError } from '../../src/index.js';
export { inlineNodes } from '../../src/inline-nodes.js';
export { TemporalWorker } from '../../workers/temporal-worker.js';
export { BUNDLE, startWorker } from '../../workers/worker.js';
export { startWorkspaceWorker } from '../../workers/workspace.js';

export {
  AFTER_STATES,
  CALL_KEYS,
  REPEAT_KEYS,
  RETRY_KEYS,
  TASK_KEYS,
  WORKFLOW_KEYS,
} from '../../src/definition/keys.js';
export { rootOf } from '../../src/definition/pins.js';
export { Stop } from '../../src/engine/stop.js';
export { ActivityAttempt } from '../../src/hosts/express/attempt.js';
export { replayExpress, runExpress } from '../../src/hosts/express/run.js';
export { AllowList } from '../../src/workspaces/local/command-line.js';
export { Folder } from '../../src/workspaces/local/folder.js';

/** Binds a recorded store to a Temporal that lacks its open runs, and keeps the reconciler from ending them. */
export async function bindAsItIs({ database, temporal }) {
  const [store, link] = [await openStore(database), await TemporalLink.connect(temporal, {})];
  await new Binding(store, link, console).establish([]);
  const rounds = ['open runs', 'open executions'].map((name) => ({
    name,
    position: '',
    due_at: Number.MAX_SAFE_INTEGER,
  }));
  await store.database.db.insertInto('braid_cursors').values(rounds).execute();
  await Promise.all([store.close(), link.close()]);
}

/** Every run in the store, children included. */
export const storedRuns = (braid, filter) =>
  braid.core.store.runList.page({ withChildren: true, limit: 10_000, ...filter });

/** What the store holds of one run. `record` is `null` while the run is open. */
export async function storedRun(braid, id) {
  const { runs, journal } = braid.core.store;
  const head = await runs.head(id);
  const record = await runs.record(id);
  return {
    start: { request: await runs.request(id), program: await runs.program(head) },
    startedAt: record?.startedAt ?? head.started_at,
    entries: await journal.read(id),
    record,
  };
}

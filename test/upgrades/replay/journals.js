// Replays the journals of express runs, and notes what the interpreter does.
import { setImmediate } from 'node:timers/promises';
import {
  ActivityAttempt,
  inlineNodes,
  replayExpress,
  rootOf,
  runExpress,
  Stop,
  storedRun,
  storedRuns,
} from '../product.js';

/** A replay takes one turn of the event loop for each entry, and a few more to start its children. */
const SPARE_TURNS = 10;

const never = () => new Promise(() => undefined);

/** The calls that a worker would make if it took the run over with only `entries` in its journal. None is answered. */
async function callsAfter({ start, startedAt }, entries) {
  const calls = [];
  const note = (to, ...args) => {
    calls.push(JSON.stringify({ to, args }));
    return never();
  };
  const setup = {
    nodes: inlineNodes,
    journal: { read: async (id) => (id === start.request.id ? entries : []), append: never },
    save: never,
    runLane: never,
    onStall: (...why) => note('stall', ...why),
    services: new Proxy({}, { get: (_services, name) => note.bind(undefined, name) }),
    effect: (call) => note('effect', call),
    launch: (child) => note('launch', child),
    // The attempt would otherwise take a member that is missing here for an outage, and try again in silence.
    log: { warn: ({ error }) => note('warning', error) },
  };
  const attempt = new ActivityAttempt(setup, { id: start.request.id, owner: start.request.id, epoch: 2 });
  void runExpress(attempt, start, { startedAt, resumed: true, inline: false }, new Stop());
  for (let turn = 0; turn < entries.length + SPARE_TURNS; turn++) await setImmediate();
  void attempt.abandon();
  return calls;
}

/** A replay makes no call that has its answer, so the journal is cut after each entry in turn to bring them all out. */
async function callsOf(run) {
  const firstSeen = new Map();
  for (let count = 0; count <= run.entries.length; count++) {
    for (const call of await callsAfter(run, run.entries.slice(0, count)))
      if (!firstSeen.has(call)) firstSeen.set(call, count);
  }
  return [...firstSeen].map(([call, afterEntries]) => ({ afterEntries, ...JSON.parse(call) }));
}

/** Resolves to `{ id, name, calls, record }`. */
export async function replayJournal(braid, id) {
  const run = await storedRun(braid, id);
  const record = JSON.parse(JSON.stringify(await replayExpress(inlineNodes, run.start, run.startedAt, run.entries)));
  return { id, name: rootOf(run.start.program).workflow.name, calls: await callsOf(run), record };
}

export async function expressRunIds(braid) {
  const ids = [];
  for (const { id } of await storedRuns(braid))
    if (rootOf((await storedRun(braid, id)).start.program).workflow.express) ids.push(id);
  return ids;
}

import { rootOf } from '../../definition/pins.js';
import type { Host } from '../../engine/host.js';
import { interpret, newRecord } from '../../engine/interpreter.js';
import type { RunRecord, RunStart } from '../../engine/run.js';
import type { InlineNodes } from '../../engine/run-state.js';
import { relayServices, type Services } from '../../engine/services.js';
import { CANCELLED, Stop } from '../../engine/stop.js';
import type { JournalEntry } from './store.js';
import { callAt, neverWoken, unlessStopped, type ActivityAttempt } from './attempt.js';
import { Journal } from './journal.js';

/** Most express runs are over by then, and are saved in one write instead of two. */
const LISTED_AFTER_MS = 300;

export interface Placement {
  startedAt: number;
  /** An earlier attempt may have worked on this run. */
  resumed: boolean;
  /** It has no Temporal workflow of its own. */
  inline: boolean;
}

type Call = (...args: unknown[]) => Promise<unknown>;

/** `attempt` is used only once the journal is live. */
function hostOver(
  journal: Journal,
  attempt: () => ActivityAttempt,
  start: RunStart,
  inline: boolean,
  closeRun: Services['closeRun'],
): Host {
  const durably = <Value>(call: (setup: ActivityAttempt['setup']) => Promise<Value>): Promise<Value> =>
    journal.request(() => attempt().retrying(() => call(attempt().setup)));
  const ownServices: Partial<Services> = {
    openRun: async ({ continues }) =>
      continues
        ? durably((setup) => (inline ? setup.openInline(start) : setup.services.openRun(start.request, start.program)))
        : null,
    closeRun,
    // The journal allows a run only one ending.
    closedRecord: async () => null,
  };
  return {
    address: start.request.id,
    express: true,
    services: relayServices(
      (name, args) =>
        (ownServices[name] as Call | undefined)?.(...args) ??
        durably((setup) => (setup.services[name] as Call)(...args)),
    ),
    now: () => journal.now,
    sleep(ms, stop) {
      const time = journal.now + ms;
      return unlessStopped<boolean>(
        journal.request(() => attempt().timer(time, stop)),
        stop,
        false,
      );
    },
    effect: (call, stop) => journal.request((inDoubt) => attempt().effect(call, stop, inDoubt)),
    child(child, stop) {
      const startedAt = journal.now;
      return journal.request((resumed) => runExpress(attempt(), child, { startedAt, resumed, inline: true }, stop));
    },
    detach: (child) => durably((setup) => setup.launch(child)),
    expressLane: (job, program, stop) => journal.request(() => attempt().setup.runLane(attempt(), job, program, stop)),
    woken: (_name, stop) => neverWoken(stop),
  };
}

/** Interprets a run in this process, from wherever its journal ends. */
export async function runExpress(
  attempt: ActivityAttempt,
  start: RunStart,
  placing: Placement,
  outer: Stop,
): Promise<RunRecord> {
  const { setup } = attempt;
  const { startedAt, resumed, inline } = placing;
  const runId = start.request.id;
  const entries = resumed ? await attempt.retrying(() => setup.journal.read(runId)) : [];
  const stop = new Stop();
  const write = async (position: number, entry: JournalEntry): Promise<void> => {
    const append = { lease: attempt.lease, runId, position, entry };
    if (!(await attempt.retrying(() => setup.journal.append(append)))) await attempt.abandon();
  };
  const journal = new Journal(entries, startedAt, write, () => stop.trigger(CANCELLED));

  const opening = { ...start, startedAt, inline };
  const list = (): void => void (start.request.continues || setup.save(opening).catch(() => undefined));
  // An abandoned run is listed too: if its parent was terminated, a retry must find its journal.
  const endings = [callAt(Date.now() + LISTED_AFTER_MS, list), attempt.abandoned.onStop(list)];
  const closeRun: Services['closeRun'] = async (_id, ended) => {
    await attempt.retrying(() => setup.save({ ...opening, record: ended }));
  };

  const record = newRecord(start, startedAt);
  const done = interpret(
    hostOver(journal, () => attempt, start, inline, closeRun),
    setup.nodes,
    start,
    record,
    stop,
  );
  let inDoubt: Set<number> | undefined;
  if (resumed || outer.reason) {
    await journal.replay();
    if (resumed) inDoubt = journal.openRequests();
    if (outer.reason) await journal.cancel();
  }
  journal.goLive(inDoubt);
  endings.push(outer.onStop(() => void journal.cancel()));
  await done;
  for (const end of endings) end();
  setup.observer?.runEnded(rootOf(start.program).workflow.name, record.status, record.durationMs ?? 0);
  return record;
}

/** An express run's record as far as its journal goes. It makes no call and needs no worker. */
export async function replayExpress(
  nodes: InlineNodes,
  start: RunStart,
  startedAt: number,
  entries: JournalEntry[],
): Promise<RunRecord> {
  const stop = new Stop();
  const journal = new Journal(
    entries,
    startedAt,
    async () => undefined,
    () => stop.trigger(CANCELLED),
  );
  const noAttempt = (): never => {
    throw new Error('A replay makes no calls.');
  };
  const record = newRecord(start, startedAt);
  void interpret(
    hostOver(journal, noAttempt, start, true, async () => undefined),
    nodes,
    start,
    record,
    stop,
  );
  await journal.replay();
  return record;
}

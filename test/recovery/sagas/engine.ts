// The real interpreter and the real worker's handling of calls, on plain timers and with records kept in memory.
import { ENGINE } from '../../../src/engine/engines.js';
import { interpret, newRecord } from '../../../src/engine/interpreter.js';
import { CANCELLED, Stop } from '../../../src/engine/stop.js';
import { inlineNodes } from '../../../src/inline-nodes.js';
import { Secrets } from '../../../src/secrets/secrets.js';
import { EffectRunner } from '../../../workers/effects.js';
import { pause } from './shop.js';

const HEARTBEAT_TIMEOUT_MS = 10_000;

export function startEngine(shop) {
  const runner = new EffectRunner({ nodes: [shop.node], secrets: new Secrets({}), log: { warn: () => undefined } });
  /** The newest run of each origin. */
  const runs = new Map();
  let dropped = new Stop();
  let count = 0;
  shop.killWorker = () => {
    shop.loseCalls();
    dropped.trigger(CANCELLED);
    dropped = new Stop();
  };

  async function effect(call, stopped, interrupted = false) {
    const worker = dropped;
    const outcome = await runner.run(call, { stopped, dropped: worker }, interrupted);
    return worker.reason ? pause(HEARTBEAT_TIMEOUT_MS).then(() => effect(call, stopped, true)) : outcome;
  }

  function sleep(ms, stop) {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms, true);
      stop.onStop(() => (clearTimeout(timer), resolve(false)));
    });
  }

  async function run(start, stop) {
    const { origin, continues } = start.request;
    const earlier = continues && runs.get(origin)?.record;
    const services = {
      openPredecessor: async () => null,
      openRun: async () => (earlier ? structuredClone(earlier) : null),
      closedRecord: async () => null,
      closeRun: async (_id, record) => void runs.set(origin, { ...start, record: JSON.parse(JSON.stringify(record)) }),
    };
    const record = newRecord(start, Date.now());
    await interpret({ services, now: Date.now, sleep, effect, child: run }, inlineNodes, start, record, stop);
    return record;
  }

  return {
    runs,
    start(program, stop) {
      const request = { id: 'run', origin: 'run', engine: ENGINE, input: {}, callStack: [], callbacks: {} };
      return run({ request, program }, stop);
    },
    retry(origin, decisions, stop) {
      const { request, program } = runs.get(origin);
      const own = { id: `retry-${++count}`, continues: true, parentId: undefined, rerun: [], skip: [], ...decisions };
      return run({ request: { ...request, ...own }, program }, stop);
    },
  };
}

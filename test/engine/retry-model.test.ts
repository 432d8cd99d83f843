// The retry rules against a model of a payment server, through the real interpreter and with no I/O.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileWorkflow } from '../../src/definition/compile.js';
import { effectNodes, nodeContracts } from '../../src/effect-nodes.js';
import { ENGINE } from '../../src/engine/engines.js';
import { interpret, newRecord } from '../../src/engine/interpreter.js';
import { standingOf } from '../../src/engine/retry/standing.js';
import { Stop } from '../../src/engine/stop.js';
import { inlineNodes } from '../../src/inline-nodes.js';
import { range, x } from '../support/flows.js';

const contracts = nodeContracts(effectNodes({}));
const call = (url, body = {}) => ({ uses: 'tools/http', with: { url: `http://shop/${url}`, body }, retry: 'never' });

function programOf(turns, hasUndo) {
  const charge = {
    ...call('charge', { turn: turns > 1 ? x('repeat.index') : 0 }),
    ...(turns > 1 && { repeat: { until: x(`repeat.index == ${turns - 1}`) } }),
    ...(hasUndo && { undo: call('refund') }),
  };
  const workflow = compileWorkflow(
    { value: { tasks: { charge, ship: { ...call('ship'), after: ['charge'] } } } },
    contracts,
  );
  return { root: 'root', workflows: { root: { workflow, version: '', calls: {} } } };
}

/** It answers a key that it has seen with what it stored under that key, refusals too. */
function startShop(fates) {
  const stored = new Map();
  const shop = { charged: [], shipped: 0, staleRefusals: 0 };
  const apply = {
    charge: ({ turn }) => shop.charged.push(turn),
    refund: () => (shop.charged = []),
    ship: () => shop.shipped++,
  };
  const unknown = { error: { code: 'TIMEOUT', message: 'No answer.' }, uncertain: true };
  const refused = { error: { code: 'REFUSED', message: 'No.' }, conclusive: true };
  shop.serve = async ({ key, input }) => {
    const fate = fates.shift() ?? 'succeeds';
    if (fate === 'is lost') return unknown;
    if (stored.get(key) === refused) shop.staleRefusals++;
    if (!stored.has(key)) {
      stored.set(key, fate === 'is refused' ? refused : { output: {} });
      if (fate !== 'is refused') apply[input.url.split('/').at(-1)](input.body);
    }
    return fate === 'loses its answer' ? unknown : stored.get(key);
  };
  return shop;
}

async function runOnce(shop, program, number, earlier) {
  const services = { openRun: async () => earlier, closeRun: async () => undefined };
  const host = { services, now: () => 0, sleep: async () => true, effect: shop.serve };
  const request = { id: `run-${number}`, origin: 'run-0', continues: number > 0, engine: ENGINE, input: {} };
  const start = { request: { ...request, callbacks: { baseUrl: '', secret: '' }, callStack: [] }, program };
  const record = newRecord(start, 0);
  await interpret(host, inlineNodes, start, record, new Stop());
  return JSON.parse(JSON.stringify(record));
}

test('whatever becomes of its calls, a run that is retried until it completes has each effect exactly once', async () => {
  const seen = new Set();
  const fates = fc.array(fc.constantFrom('succeeds', 'is refused', 'is lost', 'loses its answer'), {
    maxLength: 14,
    size: 'max',
  });
  const rule = fc.asyncProperty(fates, fc.integer({ min: 1, max: 3 }), fc.boolean(), async (given, turns, hasUndo) => {
    const [shop, program] = [startShop([...given]), programOf(turns, hasUndo)];
    let record = null;
    for (let number = 0; record?.status !== 'completed'; number++) {
      expect(number).toBeLessThanOrEqual(given.length);
      record = await runOnce(shop, program, number, record);
      const standing = standingOf(record.carried?.charge ?? record.tasks.charge);
      seen.add(standing);
      expect(new Set(shop.charged).size).toBe(shop.charged.length);
      if (standing === 'refused' || standing === 'undone') expect(shop.charged).toEqual([]);
      if (standing === 'succeeded') expect(shop.charged).toEqual(range(turns));
    }
    expect([shop.charged, shop.shipped, shop.staleRefusals]).toEqual([range(turns), 1, 0]);
  });
  await fc.assert(rule, { seed: 1, numRuns: 2000 });
  expect(seen).toEqual(new Set(['succeeded', 'unknown', 'partial', 'refused', 'half undone', 'undone']));
});

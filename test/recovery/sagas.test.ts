// Random sagas under random failures, cancellations, races and retries. SAGA_CASES and SAGA_SEED try more of them.
import fc from 'fast-check';
import { afterAll, beforeAll, expect, onTestFailed, test, vi } from 'vitest';
import { standingOf } from '../../src/engine/retry/standing.js';
import { CANCELLED, Stop } from '../../src/engine/stop.js';
import { range } from '../support/flows.js';
import { startEngine } from './sagas/engine.js';
import { idOf, programOf, sagas } from './sagas/sagas.js';
import { FATES, openShop } from './sagas/shop.js';

const { SAGA_CASES = 400, SAGA_SEED = 1 } = process.env;
const MOST_RUNS = 40;

beforeAll(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] }));
afterAll(() => void vi.useRealTimers());
// Vitest's clock does not reach the timers that give promises.
vi.mock('node:timers/promises', () => ({
  setTimeout: (ms, value, { signal }) =>
    new Promise((resolve, reject) => {
      setTimeout(resolve, ms, value);
      signal.onabort = reject;
    }),
}));

const fates = fc.array(
  fc.tuple(fc.oneof(fc.constant('succeeds'), fc.constantFrom(...FATES)), fc.integer({ min: 1, max: 25 })),
  { maxLength: 16, size: 'max' },
);
/** What happens around each run in turn. */
const mishaps = fc.array(
  fc.record(
    { cancelAtSeconds: fc.nat(70), tokenExpires: fc.constant(true), laterByHours: fc.constantFrom(1, 25) },
    { requiredKeys: [] },
  ),
  { maxLength: 4 },
);

/** Each call step of a saga, with the newest state that the records have of it. */
function* stepsOf(runs, origin, steps, prefix = '', above = []) {
  const { record } = runs.get(origin) ?? {};
  for (const [index, step] of steps.entries()) {
    const id = idOf(index);
    const state = (record?.tasks[id].trace ? record.tasks[id] : record?.carried?.[id]) ?? { status: 'cancelled' };
    const name = `${prefix}${id}/`;
    const chain = [...above, { origin, id, state, status: record?.tasks[id].status }];
    if (step.steps) yield* stepsOf(runs, state.trace?.key, step.steps, name, chain);
    else yield { effects: range(step.turns ?? 1).map((turn) => name + turn), step, state, chain };
  }
}

function expectRule(shop, steps, isCompleted) {
  expect(shop.standing, 'No effect stands twice').toEqual([...new Set(shop.standing)]);
  for (const { effects, step, state, chain } of steps) {
    const standing = effects.filter((effect) => shop.standing.includes(effect));
    const isUndone = chain.some((link) => standingOf(link.state) === 'undone');
    if (isUndone || standingOf(state) === 'refused') expect(standing, 'The record shows what stands').toEqual([]);
    const hasSucceeded = isCompleted && chain.every(({ status }) => status === 'success');
    // A loop that tolerates failures can succeed with turns that failed.
    if (hasSucceeded && !(step.turns && step.onError)) expect(standing, 'What succeeded stands').toEqual(effects);
  }
}

/** What a person decides who has looked in the ledger, for the first call that retries alone do not settle. */
function decisionFor(shop, steps) {
  for (const { effects, state, chain } of steps) {
    if (chain.slice(0, -1).some((link) => /undone/.test(standingOf(link.state)))) continue;
    if (!/unknown|half undone/.test(standingOf(state)) || state.decision === 'skip' || state.lateStatus) continue;
    const effect = standingOf(state) === 'unknown' ? effects[state.trace.loop?.index ?? 0] : undefined;
    const stands = (effect ? [effect] : effects).some((one) => shop.standing.includes(one));
    return [chain.at(-1).origin, { [stands ? 'skip' : 'rerun']: [chain.at(-1).id] }];
  }
  const [{ id, state }] = steps
    .map(({ chain }) => chain[0])
    .filter((link) => standingOf(link.state) === 'half undone')
    .concat({});
  if (!state || state.decision === 'skip') return ['run', {}];
  return ['run', { [shop.standing.some((effect) => effect.startsWith(`${id}/`)) ? 'skip' : 'rerun']: [id] }];
}

test('a completed run has each effect standing exactly once, and any other none that its record does not show', async () => {
  const seen = new Set();
  let story;
  onTestFailed(() => console.error(story.slice(0, 12).join('\n')));
  const rule = fc.asyncProperty(sagas, fates, mishaps, async (saga, given, around) => {
    story = [];
    const shop = openShop([...given]);
    const engine = startEngine(shop);
    const steps = () => [...stepsOf(engine.runs, 'run', saga.steps)];
    for (let number = 0, record; record?.status !== 'completed'; number++) {
      expect(number, 'Retries end').toBeLessThan(MOST_RUNS);
      const { cancelAtSeconds, tokenExpires, laterByHours = 0 } = around[number] ?? {};
      vi.setSystemTime(Date.now() + laterByHours * 3_600_000);
      shop.tokenExpired ||= tokenExpires;
      const stop = new Stop();
      if (cancelAtSeconds) setTimeout(() => stop.trigger(CANCELLED), cancelAtSeconds * 1000);
      const [origin, decisions] = number > 2 ? decisionFor(shop, steps()) : ['run', {}];
      if (record?.error.message.includes('--rerun login') && origin === 'run')
        decisions.rerun = [...(decisions.rerun ?? []), 'login'];
      const ending = number === 0 ? engine.start(programOf(saga), stop) : engine.retry(origin, decisions, stop);
      await vi.runAllTimersAsync();
      const ended = await Promise.race([ending, Promise.resolve(undefined)]);
      expect(ended, 'No run is stuck').toBeDefined();
      if (origin === 'run') record = ended;
      const standings = steps().map(({ effects, state }) => `${effects[0]} ${standingOf(state)}`);
      story.push(JSON.stringify([origin, decisions, ended.error?.message, standings, shop.standing]));
      expectRule(shop, steps(), record.status === 'completed');
      for (const { state } of steps()) seen.add(standingOf(state)).add(state.decision).add(state.lateStatus);
    }
  });
  await fc.assert(rule, { seed: Number(SAGA_SEED), numRuns: Number(SAGA_CASES), endOnFailure: true });
  const standings = ['succeeded', 'unknown', 'partial', 'refused', 'half undone', 'undone'];
  expect([...seen]).toEqual(expect.arrayContaining([...standings, 'skip', 'success', 'failure']));
}, 3_600_000);

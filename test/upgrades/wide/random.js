// Seeded random graphs. They hold orders of starting and ending that nobody would think to write.
import { batch, call, EXPRESS, inMode, range, set, STANDARD, subflow, task, x } from '../shorthand.js';

const ENDINGS = ['completed', 'failed', 'running'];

function diceOf(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const next = () => (state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32;
  const below = (count) => Math.floor(next() * count);
  return { below, chance: (share) => next() < share, pick: (list) => list[below(list.length)] };
}

/** A task of some kind, and the expression that reads its own distinct value. */
function workOf(dice, { express, named }, inputs) {
  const { step, data } = inputs;
  const output = `tasks.${step}.output`;
  const effect = [call(inputs), `${output}.step`];
  const pure = [set({ step, data }), `${output}.step`];
  const repeat = { until: 'repeat.index == 2', collect: x('repeat.last.output.step') };
  const items = range(2).map((n) => ({ ...inputs, step: `${step}/${n}` }));
  return dice.pick([
    ...range(6).map(() => effect),
    pure,
    pure,
    pure,
    express ? pure : [task('utils/delay', { duration: '40ms', passthrough: [step, data] }), `${output}.passthrough`],
    [call({ ...inputs, step: `${step}/${x('repeat.index')}` }, { repeat }), `tasks.${step}.collected`],
    [subflow(named('single'), { input_data: inputs, timeout_seconds: 0 }), `${output}.result.output.step`],
    dice.chance(0.4) ? [batch(named('single'), { items, timeout_seconds: 0 }), `${output}.succeeded`] : effect,
  ]);
}

/** The retry tests know a call by its input, so each call's `step` begins with its task's id. */
function randomTask(dice, mode, step, readings) {
  const earlier = Object.keys(readings);
  const needs = [...new Set(range(dice.pick([0, 1, 1, 2, 2])).map(() => dice.pick(earlier)))];
  const awaited = needs.length > 0 && dice.chance(0.3) ? needs.pop() : undefined;
  const does = dice.chance(0.25) ? dice.pick(['refused', 'unknown', 'flaky']) : 'done';
  const inputs = { step, does, ms: dice.pick([0, 0, 20, 60, 150]), data: needs.map((id) => x(readings[id])) };
  const [work, reading] = workOf(dice, mode, inputs);
  const keys = {
    after: awaited && { [awaited]: dice.pick(['success', 'terminal', 'terminal', 'failure', 'skipped']) },
    join: needs.length > 1 && dice.chance(0.6) ? 'any' : undefined,
    when: dice.chance(0.2)
      ? `tasks.${dice.pick(earlier)}.status ${dice.pick(['==', '==', '!='])} 'success'`
      : undefined,
    on_error: does === 'done' ? undefined : dice.pick(['handle', 'continue']),
    retry: does === 'flaky' && work.uses === 'fixture/call' ? { backoff: '20ms' } : undefined,
    undo: dice.chance(0.3) ? call({ step: `undo ${step}`, ms: dice.pick([0, 40]) }) : undefined,
  };
  return [{ ...work, ...keys }, reading];
}

function randomGraph(seed, mode) {
  const dice = diceOf(seed);
  const ends = ENDINGS[seed % ENDINGS.length];
  const tasks = { t0: call({ step: 't0', ms: dice.pick([0, 50, 120]) }), t1: call({ step: 't1', ms: 30 }) };
  const readings = { t0: 'tasks.t0.output.step', t1: 'tasks.t1.output.step' };
  if (dice.chance(0.25)) tasks.rival = call({ step: 'rival', does: 'held' }, { stop_on: 't0' });
  for (const n of range(6 + dice.below(5))) {
    const id = `t${n + 2}`;
    [tasks[id], readings[id]] = randomTask(dice, mode, id, readings);
  }
  // The task that decides the ending runs whatever became of the others.
  const does = { completed: 'done', failed: dice.pick(['refused', 'unknown']), running: 'held' }[ends];
  tasks.decides = call({ step: 'decides', does }, { after: { [dice.pick(Object.keys(readings))]: 'terminal' } });
  tasks.follows = call('follows', { after: 'decides' });
  if (dice.chance(0.3)) tasks.last = call('cleanup', { cleanup: true });
  const retries = ends === 'failed' && seed % 4 < 2 ? [['completed']] : [];
  return { play: { ends, retries }, max_parallelism: dice.pick([1, 2, 3, 10, 10]), tasks };
}

export const randomGraphs = (count) =>
  range(count).flatMap((seed) =>
    inMode(seed % 2 ? EXPRESS : STANDARD, { [`random-${seed}`]: (mode) => randomGraph(seed, mode) }),
  );

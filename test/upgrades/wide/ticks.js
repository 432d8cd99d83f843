// Runs whose results depend on how many promise ticks each kind of task takes, as any close race does.
// A chain of skipped tasks advances by one task in each tick, so it serves as a clock, and `nika:inspect` reads it.
import { setTimeout as sleep } from 'node:timers/promises';
import { batch, call, inBothModes, inMode, range, set, STANDARD, subflow, task, x } from '../shorthand.js';

const ended = (id) => ({ [id]: 'terminal' });
const tolerated = { on_error: 'continue' };

const clock = (name, start) =>
  Object.fromEntries(
    range(70).map((n) => [name + n, set({}, { when: false, after: n ? ended(name + (n - 1)) : start })]),
  );

/** The tasks, and for each another that reads the clocks as it ends. */
const timed = (tasks) => ({
  ...tasks,
  ...Object.fromEntries(
    Object.keys(tasks).map((id) => [`${id}-at`, task('nika:inspect', { view: 'threads' }, { after: ended(id) })]),
  ),
});

/** Makes the search for a workflow slow. That holds a workflow task open, and all that ends meanwhile joins the next. */
function slowToFind({ workflows }, name) {
  const pin = workflows.pin.bind(workflows);
  workflows.pin = (target, from) => (target === name ? sleep(4000) : Promise.resolve()).then(() => pin(target, from));
}

export const TICKS = [
  ...inBothModes({
    'ticks-of-pure-tasks': ({ named }) => ({
      tasks: {
        ...clock('c'),
        ...timed({
          set: set({}),
          fail: task('utils/fail', {}, tolerated),
          loop: set({}, { repeat: { until: 'repeat.index == 1' } }),
          limited: set({}, { timeout: '1h' }),
          refused: subflow(named('echo'), { timeout_seconds: x('0 - 1') }, tolerated),
        }),
      },
    }),
    // A call starts in each tick, so the order of requests shows when the other kinds make their first.
    'ticks-to-start': ({ named }) => ({
      max_parallelism: 30,
      tasks: {
        ...clock('c'),
        ...Object.fromEntries(range(14).map((n) => [`t${n}`, call(`t${n}`, { after: ended(`c${n}`) })])),
        child: subflow(named('echo'), {}, { after: ended('c4') }),
        each: batch(named('echo'), { items: [] }, { after: ended('c4') }),
        ask: task('ai/llm', { model: 'openai/gpt-4o-mini', user_message: 'Go.' }, { after: ended('c4') }),
      },
    }),
  }),
  // An express run gets its answers one at a time, so only a standard run can have two in one moment.
  ...inMode(STANDARD, {
    'ticks-to-end': () => ({
      play: { during: ({ braid }) => slowToFind(braid, 'slow-to-find') },
      tasks: {
        gate: call({ step: 'gate', ms: 500 }),
        hold: subflow(x("run.id == '' ? '' : 'slow-to-find'"), {}, { after: 'gate', ...tolerated }),
        ...timed({
          pause: task('utils/delay', { duration: '2s' }),
          good: call({ step: 'good', ms: 2000 }),
          bad: call({ step: 'bad', does: 'refused', ms: 2000 }, tolerated),
          limited: call({ step: 'limited', ms: 2000 }, { timeout: '1h' }),
          child: subflow('single', { input_data: { step: 'child', ms: 2000 } }),
        }),
        ...clock('a', 'pause'),
        ...clock('b', 'good'),
      },
    }),
  }),
];

// The keys of workflows and tasks.
import { call, inBothModes, range, set, task, x } from '../shorthand.js';

const refused = (step, more) => call({ step, does: 'refused' }, more);
const held = (step, more) => call({ step, does: 'held' }, more);
const turn = (name, inputs) => ({ step: `${name} ${x('repeat.index')}`, ...inputs });
const tolerated = { on_error: 'continue' };
/** Two of these cost more than a run may compute without a pause. */
const COSTLY = x('range(600).map(a, range(3000).size()).size()');

/** A task for each state that `after` can ask for, after each way in which a task can end. */
const afterEach = (ids) =>
  ids.flatMap((id) =>
    ['success', 'failure', 'skipped', 'terminal'].map((state) => {
      const name = `${state}-of-${id}`;
      return [name, (state === 'terminal' ? set : call)({ step: name }, { after: { [id]: state } })];
    }),
  );

export const KEYS = inBothModes({
  header: ({ express }) => ({
    play: { plan: () => ({ input: { order: 7, extra: true } }) },
    $schema: 'braid.schema.json',
    id: `00000000-0000-4000-8000-00000000000${Number(express)}`,
    description: 'Has *every* key of a [workflow].',
    inputs: { order: { type: 'integer' }, note: { type: 'string', default: 'none' } },
    max_parallelism: 2,
    timeout: '1h',
    tasks: {
      ...Object.fromEntries(range(5).map((n) => [`t${n}`, call({ step: `t${n}`, ms: (n * 70) % 110 })])),
      large: call({ step: 'large', data: x('range(3000)') }, { description: 'Too large for history.' }),
      last: call({ step: 'cleanup', data: x('run.status') }, { cleanup: true }),
    },
    outputs: { inputs: x('inputs'), first: x('tasks.t0.output.step'), last: x('tasks.last.output.step') },
  }),
  after: () => ({
    play: { ends: 'failed' },
    tasks: {
      good: call('good'),
      handled: refused('handled', { on_error: 'handle' }),
      continued: refused('continued', tolerated),
      never: call('never', { when: false }),
      fatal: refused('fatal', { on_error: 'fail' }),
      cut: call('cut', { after: ['fatal'] }),
      ...Object.fromEntries(afterEach(['good', 'handled', 'continued', 'never', 'fatal', 'cut'])),
    },
  }),
  join: () => ({
    tasks: {
      pick: call('left'),
      left: call('went left', { when: "tasks.pick.output.step == 'left'" }),
      right: call('went right', { when: x("tasks.pick.output.step == 'right'") }),
      any: call(x('tasks.right.output.step.orValue(tasks.left.output.step)'), { join: 'any' }),
      all: call('all', { after: ['left', 'right'], join: 'all' }),
      both: call('both', { after: ['pick', 'left'], join: 'all' }),
      unclear: call('unclear', { when: 'tasks.pick.output.step', ...tolerated }),
    },
  }),
  race: () => ({
    max_parallelism: 2,
    tasks: {
      fast: call({ step: 'fast', ms: 150 }, { stop_on: 'slow' }),
      slow: held('slow', { stop_on: ['fast'] }),
      queued: held('queued', { stop_on: ['fast'] }),
      winner: set({ statuses: [x('tasks.fast.status'), x('tasks.slow.status'), x('tasks.queued.status')] }),
    },
  }),
  repeat: ({ express }) => ({
    tasks: {
      pages: call(turn('page', { data: x('repeat.last.output.step') }), {
        repeat: {
          until: 'repeat.index == 3',
          collect: x('repeat.last.output.step'),
          ...(!express && { every: ['10ms', '30ms'] }),
        },
      }),
      count: set({ n: x('repeat.index') }, { repeat: { until: 'repeat.last.output.n == 4' } }),
      spent: call(turn('spent'), { repeat: { until: false, max: 2 }, ...tolerated }),
      mends: call(turn('mends', { does: x("repeat.index == 0 ? 'refused' : 'done'") }), {
        repeat: { until: "repeat.last.status == 'success'" },
        on_error: 'handle',
      }),
      all: set({ pages: x('tasks.pages.collected') }),
    },
  }),
  attempts: () => ({
    max_parallelism: 2,
    tasks: {
      usual: call({ step: 'usual', does: 'flaky' }),
      capped: call(
        { step: 'capped', does: 'unknown' },
        { retry: { max_attempts: 4, backoff: '20ms', max_backoff: '50ms' }, ...tolerated },
      ),
      once: call({ step: 'once', does: 'flaky' }, { retry: 'never', ...tolerated }),
      keyed: call({ step: 'keyed', does: 'flaky' }, { idempotency_key: x('run.id'), retry: { backoff: '5ms' } }),
      keyless: call('keyless', { idempotency_key: x('null'), ...tolerated }),
      late: held('late', { timeout: '200ms', ...tolerated }),
      pausing: call({ step: 'pausing', does: 'flaky' }, { retry: { backoff: '1h' }, timeout: '500ms', ...tolerated }),
    },
  }),
  undo: () => ({
    play: { ends: 'failed' },
    tasks: {
      a: call('a', { undo: call({ step: 'undo a', data: [x('tasks.a.output'), x('tasks.b.status')] }) }),
      b: call('b', {
        after: 'a',
        undo: call({ step: 'undo b', does: 'flaky' }, { retry: { backoff: '5ms' }, idempotency_key: 'undo-b' }),
      }),
      c: call({ step: 'c', ms: 40 }, { after: 'a', undo: held('undo c', { timeout: '200ms' }) }),
      d: set({ pure: true }, { undo: refused('undo d') }),
      unsure: call({ step: 'unsure', does: 'unknown' }, { after: ['b', 'c'], undo: call('undo unsure') }),
      tidy: call({ step: 'cleanup', data: x('run.status') }, { cleanup: true }),
      untidy: task('utils/fail', {}, { cleanup: true, after: 'tidy' }),
    },
  }),
  overdue: () => ({
    play: { ends: 'timeout' },
    timeout: '1s',
    tasks: {
      a: call('a', { undo: call('undo a') }),
      b: held('b', { after: 'a' }),
      c: call('c', { after: 'b' }),
      last: call('cleanup', { cleanup: true }),
    },
  }),
  'bad-outputs': () => ({
    play: { ends: 'failed' },
    tasks: { a: call('a', { undo: call('undo a') }) },
    outputs: x('tasks.a.output.step + 1'),
  }),
  costly: () => ({
    tasks: {
      beside: call('beside'),
      first: set({ n: COSTLY }),
      second: set({ n: COSTLY }, { after: 'first' }),
      left: call('left', { after: 'second' }),
      right: call('right', { after: 'second' }),
    },
  }),
});

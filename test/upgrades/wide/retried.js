// Runs that stop short, and that a retry completes. Each is recorded with a retry, and without one for the tests to make.
// The tests know an undo by its step, `undo STEP`, and a cleanup task by the step `cleanup`.
import { WAIT } from '../record/waiting.js';
import { batch, call, inBothModes, set, subflow, task, x } from '../shorthand.js';

const play = { ends: 'failed', retries: [['completed']] };
const undone = (step) => ({ undo: call(`undo ${step}`) });
/** An input that is different in a retry. */
const changing = (first, later) => x(`run.current_id == run.id ? ${first} : ${later}`);
const child = (step, does) => ({ input_data: { step, does } });
const secret = { header: `Bearer ${x('secrets.TOKEN')}`, list: [x('secrets.TOKEN')] };

const loop = (name, does) =>
  call(
    { step: `${name}/${x('repeat.index')}`, does: x(`repeat.index == 2 ? '${does}' : 'done'`) },
    { repeat: { until: 'repeat.index == 3', collect: x('repeat.last.output.step') } },
  );

const stoppedBy = (stop) => ({
  play: {
    ...play,
    ends: 'cancelled',
    async during(stage, id) {
      await stage.called(id, 'slow');
      await stop(stage.braid, id);
    },
  },
  tasks: { a: call('a'), b: call({ step: 'b', does: 'slow' }, { after: 'a' }), c: call('c', { after: 'b' }) },
});

export const RETRIED = inBothModes({
  'retry-effects': () => ({
    // The second of these leaves a failed retry for the tests to continue.
    play: { ...play, retries: [['failed', 'completed'], ['failed']] },
    tasks: {
      plain: call({ step: 'plain', data: { z: [1.5, null, 'é'], a: x('run.id'), at: x('run.started_at') } }),
      pure: set({ from: x('tasks.plain.output.step') }),
      secret: call({ step: 'secret', data: [secret, x('tasks.pure.output.from')] }),
      refused: call({ step: 'refused', does: 'refused' }),
      unknown: call({ step: 'unknown', does: 'unknown', data: secret }),
      keyed: call({ step: 'keyed', does: 'unknown' }, { idempotency_key: `order-${x('run.id')}` }),
      later: call('later', { after: 'refused' }),
      last: call('cleanup', { cleanup: true }),
    },
  }),
  'retry-undone': ({ named }) => ({
    play,
    tasks: {
      kept: call('kept'),
      a: call('a', undone('a')),
      b: subflow(named('single'), child('b'), undone('b')),
      c: batch(named('single'), { items: [{ step: 'c/0' }] }, undone('c')),
      half: call('half', { undo: call({ step: 'undo half', does: 'unknown' }) }),
      unsure: call({ step: 'unsure', does: 'unknown' }, undone('unsure')),
    },
  }),
  'retry-subflows': ({ named }) => ({
    play,
    tasks: {
      tuned: subflow(named('single'), {
        ...child('tuned'),
        timeout_seconds: changing(600, 900),
        max_parallelism: changing(1, 2),
      }),
      shaped: subflow(named('single'), {
        ...child('shaped'),
        response_path: changing("'output'", "'output.step'"),
        return_node_outputs: changing(true, false),
      }),
      same: subflow(named('single'), { ...child('same'), timeout_seconds: 600, response_path: 'output.step' }),
      deep: subflow(named('nested'), child('deep', 'unknown')),
    },
  }),
  'retry-batches': ({ named }) => ({
    play,
    tasks: {
      whole: batch(named('single'), { items: [{ step: 'whole' }] }),
      part: batch(named('pair'), {
        items: ['done', 'unknown', 'refused', 'unstarted'].map((does) => ({ step: does, does })),
        max_concurrency: 1,
        stop_after_failures: 2,
      }),
      calls: batch(undefined, {
        items: [{ workflow_path: named('single'), ...child('call'), timeout_seconds: changing(600, 900) }],
      }),
    },
  }),
  'retry-loops': () => ({
    play,
    tasks: {
      whole: loop('whole', 'done'),
      refused: loop('refused', 'refused'),
      unknown: loop('unknown', 'unknown'),
      spent: call(`spent/${x('repeat.index')}`, { repeat: { until: 'repeat.index == 2', max: 2 } }),
      agent: task(
        'agent/react_agent',
        { model: 'openai/gpt-4o-mini', user_message: 'Go.', max_iterations: 2 },
        { tools: ['first', 'second'] },
      ),
      first: call('first'),
      second: call('second'),
    },
  }),
  'retry-tolerated': () => ({
    play: { ...play, ends: 'completed' },
    tasks: {
      kept: call('kept', undone('kept')),
      unknown: call({ step: 'unknown', does: 'unknown' }, { on_error: 'continue' }),
    },
  }),
  'retry-cancelled': () => stoppedBy((braid, id) => braid.runs.cancel(id)),
  'retry-terminated': () =>
    stoppedBy(async (braid, id) => {
      await braid.core.temporal.client.workflow.getHandle(id).terminate();
      // The tests' Temporal lacks this history, so the record must be in the store. Reading the run puts it there.
      await braid.runs.get(id, WAIT);
      await braid.inspect(id, 'records');
    }),
});

// Runs that are left open at a point that is hard to take up again.
import { batch, call, inBothModes, subflow, task, x } from '../shorthand.js';

const play = { ends: 'running' };
const held = (step, more) => call({ step, does: 'held' }, more);

export const OPEN = inBothModes({
  'open-calls': () => ({
    play,
    max_parallelism: 3,
    tasks: {
      backoff: call({ step: 'backoff', does: 'flaky' }, { retry: { backoff: '1d' } }),
      loop: call(
        { step: `turn ${x('repeat.index')}`, does: x("repeat.index < 2 ? 'done' : 'held'") },
        { repeat: { until: false, collect: x('repeat.last.output.step') } },
      ),
      agent: task('agent/react_agent', { model: 'openai/gpt-4o-mini', user_message: 'Go.' }, { tools: ['a', 'b'] }),
      a: call('a'),
      b: held('b'),
      limited: held('limited', { timeout: '1d' }),
      queued: call('queued'),
    },
  }),
  'open-children': ({ named }) => ({
    play,
    tasks: {
      deep: subflow(named('nested'), { input_data: { step: 'deep', does: 'held' }, timeout_seconds: 0 }),
      each: batch(named('single'), {
        items: [{ step: 'done' }, { step: 'held', does: 'held' }, { step: 'unstarted' }],
        max_concurrency: 1,
        timeout_seconds: 0,
      }),
    },
  }),
  'open-undo': () => ({
    play,
    tasks: {
      a: call('a', { undo: held('undo a') }),
      b: call('b', { after: 'a', undo: call('undo b') }),
      c: call({ step: 'c', does: 'refused' }, { after: 'b' }),
    },
  }),
  'open-cleanup': () => ({ play, tasks: { a: call('a'), last: held('cleanup', { cleanup: true }) } }),
  'open-retry': () => ({
    play: { ends: 'failed', retries: [['running']] },
    tasks: { a: call('a'), b: call({ step: 'b', does: 'unknown' }), c: held('c', { after: ['a', 'b'] }) },
  }),
});

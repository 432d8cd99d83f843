// Subflows and batches.
import { batch, call, EXPRESS, inBothModes, inMode, range, set, STANDARD, subflow, x } from '../shorthand.js';
import { until } from '../record/waiting.js';

const tolerated = { on_error: 'continue' };
const items = (name, count, more) => range(count).map((n) => ({ step: `${name} ${n}`, ...more?.(n) }));
/** A target that no check can see before the run. */
const computed = (name) => x(`run.id == '' ? '' : '${name}'`);
const context = { history: [{ role: 'user', content: 'Hello.' }] };

const sharedInputs = {
  timeout_seconds: 600,
  max_parallelism: 1,
  return_child_context: false,
  return_node_outputs: false,
  child_context_max_bytes: 200,
  call_stack: ['00000000-0000-4000-8000-0000000000aa'],
};

export const CHILDREN = [
  ...inBothModes({
    subflows: ({ named }) => ({
      tasks: {
        deep: subflow(named('nested'), { input_data: { step: 'deep' }, response_path: 'output.first' }),
        tuned: subflow(named('echo'), {
          ...sharedInputs,
          agent_context: context,
          conversation_id: 'chat-2',
          child_session_id: 'session-1',
        }),
        talk: subflow(named('echo'), { child_context: context, context_path: 'output.echo.given.context' }),
        late: subflow(computed(named('single')), { input_data: { step: 'late' } }),
        detached: subflow(named('single'), { input_data: { step: 'detached' }, async_execution: true }),
        failed: subflow(named('single'), { input_data: { step: 'failed', does: 'refused' } }, tolerated),
        overdue: subflow(
          named('single'),
          { input_data: { step: 'overdue', does: 'held' }, timeout_seconds: 0.5 },
          tolerated,
        ),
        outrun: subflow(named('single'), { input_data: { step: 'outrun', does: 'held' } }, { stop_on: 'deep' }),
      },
    }),
    refusals: ({ named }) => ({
      tasks: {
        itself: subflow(computed(named('refusals')), {}, tolerated),
        standard: subflow(computed('echo'), {}, tolerated),
        missing: subflow(computed('no-such-workflow'), {}, tolerated),
        misfed: subflow(computed(named('single')), { input_data: { step: 1 } }, tolerated),
        mistyped: subflow(named('echo'), { timeout_seconds: x('0 - 1') }, tolerated),
        'all-itself': batch(computed(named('refusals')), { items: [1, 2] }, tolerated),
        'all-standard': batch(computed('echo'), { items: [1] }, tolerated),
        'no-list': batch(named('echo'), { items: x('run.id') }, tolerated),
        effect: call({ step: x('1 + 1') }, tolerated),
      },
    }),
    batches: ({ named }) => ({
      tasks: {
        rated: batch(named('single'), { items: items('rated', 3), rate_per_second: 2, ...sharedInputs }),
        stopped: batch(
          named('single'),
          { items: items('stopped', 4, () => ({ does: 'refused' })), max_concurrency: 1, stop_after_failures: '50%' },
          tolerated,
        ),
        mixed: batch(
          undefined,
          {
            items: [{ id: 'one', workflow_path: named('echo') }, { workflow_path: computed('no-such-workflow') }, 3],
            stop_after_failures: 3,
          },
          tolerated,
        ),
        empty: batch(named('echo'), { items: [] }),
        counts: set({ skipped: x('tasks.stopped.output.skipped') }),
      },
    }),
  }),
  ...inMode(STANDARD, {
    'calls-express': () => ({
      tasks: {
        one: subflow(EXPRESS.named('pair'), { input_data: { step: 'one' } }),
        each: batch(EXPRESS.named('single'), { items: items('each', 3), max_concurrency: 2, rate_per_second: 20 }),
      },
    }),
    widened: () => ({
      play: {
        async during({ braid }, id) {
          await until(async () => (await braid.batches.get(id, 'each').catch(() => undefined))?.running);
          await braid.batches.setConcurrency(id, 'each', 3);
        },
      },
      tasks: { each: batch('single', { items: items('each', 3, () => ({ ms: 1500 })), max_concurrency: 1 }) },
    }),
  }),
];

// The workflows of each release's basic set, which has every kind of Temporal workflow.
import { z } from 'zod';
import { batch, call, inBothModes, range, subflow, x } from './shorthand.js';

/** For `defineNode`. It stands in for `tools/http`, whose address would hold a port. */
export const callNode = (run) => ({
  type: 'fixture/call',
  description: 'Does what the test says.',
  input: z.object({
    step: z.string(),
    /** How the call ends while it is recorded; see `record/calls.js`. Default: as `step` says. */
    does: z.string().optional(),
    ms: z.number().optional(),
    usd: z.number().optional(),
    data: z.unknown().optional(),
  }),
  output: z.object({ step: z.string() }),
  run,
});

export const CALLEES = inBothModes({
  child: () => ({ tasks: { a: call(x("has(inputs.value) ? string(inputs.value) : 'child'")) } }),
});

/** Each is run to its end. */
export const FINISHED = [
  ...inBothModes({
    subflow: ({ named }) => ({
      timeout: '1h',
      tasks: {
        waited: subflow(named('child')),
        detached: subflow(named('child'), { async_execution: true }),
        large: call('x'.repeat(9000)),
      },
    }),
    batch: ({ named }) => ({ tasks: { each: batch(named('child'), { items: range(3), max_concurrency: 2 }) } }),
    loop: ({ express }) => ({
      tasks: {
        poll: call('turn', { repeat: { until: x('repeat.index == 2'), ...(!express && { every: '10ms' }) } }),
      },
    }),
    undo: () => ({
      tasks: {
        a: call('a', { undo: call('undo a') }),
        b: call('unavailable', { after: ['a'], retry: { max_attempts: 2, backoff: '10ms' } }),
        last: call('last', { cleanup: true }),
      },
    }),
    failed: () => ({ tasks: { a: call('a'), b: call('refused', { after: ['a'] }) } }),
    timeout: () => ({ tasks: { a: call('held', { timeout: '100ms' }) } }),
  }),
  {
    name: 'express-lanes',
    tasks: { each: batch('express-child', { items: range(3), max_concurrency: 2 }) },
  },
  // Enough items for a crew to fill its history and give its lanes to another.
  { name: 'crews', tasks: { each: batch('child', { items: ['a', 'refused', ...range(250)], max_concurrency: 3 }) } },
  // So many attempts could outgrow one history, so the last tasks are handed over.
  {
    name: 'handed-over',
    max_parallelism: 20,
    tasks: Object.fromEntries(range(14).map((n) => [`t${n}`, call('a', { retry: { max_attempts: 100 } })])),
  },
  {
    name: 'model-loop',
    tasks: {
      agent: {
        uses: 'agent/react_agent',
        with: { model: 'openai/gpt-4o-mini', user_message: 'Look it up.' },
        tools: ['look'],
      },
      look: call('look', { description: 'Looks it up.' }),
    },
  },
];

/** Each is run twice: one is answered or cancelled, and one is left open. */
export const WAITING = [
  { name: 'approval', tasks: { ask: { uses: 'utils/approver', timeout: '7d' }, b: call('b', { after: ['ask'] }) } },
  { name: 'event', tasks: { paid: { uses: 'utils/wait_for_event', with: { event: 'paid' } } } },
  {
    name: 'delay',
    tasks: {
      a: call('a', { undo: call('undo a') }),
      wait: { uses: 'utils/delay', with: { duration: '30d' }, after: ['a'] },
    },
  },
  ...inBothModes({ held: () => ({ tasks: { a: call('a'), b: call('held', { after: ['a'] }) } }) }),
  {
    name: 'held-crew',
    tasks: { each: batch('child', { items: ['held', ...range(250)], max_concurrency: 1, timeout_seconds: 0 }) },
  },
];

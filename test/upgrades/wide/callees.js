// The workflows that others call. Their steps begin with the caller's `inputs.step`, so that no two calls are alike.
import { call, inBothModes, set, subflow, x } from '../shorthand.js';

const inputs = { step: { type: 'string' }, does: { default: 'done' }, ms: { default: 0 }, data: { default: null } };
const part = (name, more) => ({ step: `${x('inputs.step')}/${name}`, data: x('inputs.data'), ...more });
const asAsked = { does: x('inputs.does'), ms: x('inputs.ms') };

export const CALLEES = inBothModes({
  single: () => ({ inputs, tasks: { only: call(part('only', asAsked)) }, outputs: x('tasks.only.output') }),
  pair: () => ({
    inputs,
    tasks: { first: call(part('first')), second: call(part('second', asAsked), { after: 'first' }) },
    outputs: { step: x('tasks.second.output.step'), first: x('tasks.first.output.step') },
  }),
  nested: ({ named }) => ({
    inputs,
    tasks: { own: call(part('own')), inner: subflow(named('pair'), { input_data: part('inner', asAsked) }) },
    outputs: x('tasks.inner.output.result.output'),
  }),
  echo: () => ({ tasks: { echo: set({ given: x('inputs'), conversation: x('run.conversation_id') }) } }),
});

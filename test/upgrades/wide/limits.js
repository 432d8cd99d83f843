// Standard runs that meet the limits of a Temporal history or of a workflow task.
import { call, inMode, range, STANDARD, task, x } from '../shorthand.js';

/** A call sets room aside for all its attempts, so a few of these fill a history's budget at little cost. */
const roomy = { retry: { max_attempts: 100 } };
const many = (count, make) => Object.fromEntries(range(count).map((n) => [`t${n}`, make(n)]));

const crowded = (does) => ({
  max_parallelism: 20,
  tasks: {
    ...many(12, (n) => call({ step: `t${n}`, ms: 300 }, roomy)),
    loop: call(
      { step: `turn ${x('repeat.index')}`, does: x(`repeat.index == 2 ? '${does}' : 'done'`) },
      { ...roomy, repeat: { until: 'repeat.index == 2', collect: x('repeat.index'), every: '10ms' } },
    ),
    agent: task('agent/react_agent', { model: 'openai/gpt-4o-mini', user_message: 'Go.' }, { ...roomy, tools: 'look' }),
    look: call({ step: 'look', does }),
  },
});

export const LIMITS = inMode(STANDARD, {
  'hands-over': () => crowded('done'),
  'open-handed-over': () => ({ play: { ends: 'running' }, ...crowded('held') }),
  // More commands than one workflow task may send.
  'many-commands': () => ({ tasks: many(155, () => task('utils/delay', { duration: '1s' })) }),
});

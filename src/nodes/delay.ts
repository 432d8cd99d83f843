import { z } from 'zod';
import { duration, LONGEST_MS } from '../values/duration.js';
import { BraidError } from '../values/errors.js';
import type { Json, JsonObject } from '../values/json.js';
import { engineHas } from '../engine/engines.js';
import { ABORTED } from '../engine/host.js';
import { defineControl } from '../engine/node.js';

const NEEDS_OFFSET = 'Write a date and time with its offset, such as 2030-01-31T09:00:00Z or 2030-01-31T09:00+01:00.';
const instant = z.union(
  [z.iso.datetime({ offset: true }), z.iso.datetime({ offset: true, precision: -1 })],
  NEEDS_OFFSET,
);

export const delay = defineControl({
  type: 'utils/delay',
  description: 'Waits for a time, or until one, on a durable timer.',
  waits: true,
  input: z.object({
    duration: duration.optional().describe('How long to wait, such as `30s` or `7d`.'),
    until: instant.optional().describe('When to go on: ISO 8601 with an offset. A time in the past does not wait.'),
    passthrough: z.unknown().optional().describe('A value to hand on.'),
  }),
  output: z.object({ passthrough: z.unknown().optional().describe('The value that was given, if any.') }),
  historyEvents: () => 5,
  async run({ duration: ms, until, passthrough }, context) {
    const { run, step, stop, memo } = context;
    const { host } = run;
    if ((ms === undefined) === (until === undefined)) {
      throw new BraidError('INVALID_INPUT', 'A delay needs either "duration" or "until".');
    }
    const dueAt = (memo as number | undefined) ?? (ms === undefined ? Date.parse(until as string) : host.now() + ms);
    const waitMs = dueAt - host.now();
    if (waitMs > LONGEST_MS) throw new BraidError('INVALID_INPUT', '"until" is more than 100 years away.');
    if (engineHas(run.request, 'dueTimes')) context.remember(dueAt);
    if (waitMs > 0 && !(await host.sleep(waitMs, stop, step))) return ABORTED;
    const output: JsonObject = passthrough === undefined ? {} : { passthrough: passthrough as Json };
    return { output };
  },
});

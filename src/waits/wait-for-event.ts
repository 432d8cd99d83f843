import { z } from 'zod';
import { engineHas } from '../engine/engines.js';
import type { JsonObject } from '../values/json.js';
import { ABORTED } from '../engine/host.js';
import { defineControl } from '../engine/node.js';
import { awaitAnswer } from './answer.js';

export const eventName = z.string().min(1).max(200);

export const waitForEvent = defineControl({
  type: 'utils/wait_for_event',
  description: 'Waits for an event that is sent to the run. One that came early is kept for it.',
  waits: true,
  hasCallback: true,
  input: z.object({ event: eventName.optional().describe("The event's name. Default: the task's id.") }),
  output: z.object({ payload: z.unknown().describe('What was sent with the event.') }),
  async run({ event }, context) {
    // A turn that failed after it had taken its event left that event here.
    if (context.memo) return { output: context.memo as JsonObject };
    const answer = await awaitAnswer(context, { event: event ?? context.taskId });
    if (answer && engineHas(context.run.request, 'keptEvents')) context.remember(answer);
    return answer ? { output: answer } : ABORTED;
  },
});

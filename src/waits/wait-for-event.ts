import { z } from 'zod';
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
    const answer = await awaitAnswer(context, { event: event ?? context.taskId });
    return answer ? { output: answer } : ABORTED;
  },
});

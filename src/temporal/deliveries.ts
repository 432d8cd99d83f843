import type { Message, Outbox } from '../store/outbox.js';
import type { TemporalLink } from './link.js';

export function isStarting(outbox: Outbox, workflowId: string): Promise<boolean> {
  return outbox.holds(workflowId, 'start run', 'start execution');
}

/** The messages that any workflow can get. */
export function workflowDeliveries(
  outbox: Outbox,
  temporal: TemporalLink,
): Record<'wake' | 'cancel', (message: Message) => Promise<unknown>> {
  return {
    wake: ({ target, subject }) => temporal.wake(target, subject as string),
    async cancel({ target }) {
      const mayBeEarly = await isStarting(outbox, target);
      if (!(await temporal.cancel(target)) && mayBeEarly) throw new Error(`${target} has yet to start.`);
    },
  };
}

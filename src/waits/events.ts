import { z } from 'zod';
import { parseInput } from '../definition/contract.js';
import { BraidError } from '../values/errors.js';
import type { Json } from '../values/json.js';
import { checkedSize } from '../values/limits.js';
import { eventName } from './wait-for-event.js';
import type { Channel, WaitStore } from './store.js';
import type { Core } from '../runs/core.js';

const named = { input: z.object({ event: eventName }) };

/** Events for `utils/wait_for_event`. */
export class Events {
  constructor(private readonly core: Core<{ waits: WaitStore }>) {}

  /** The event is kept until a task takes it. It goes to the newest retry of the run, and needs no worker to be up. */
  async send(
    runId: string,
    event: string,
    payload: Json = null,
    { idempotencyKey }: { idempotencyKey?: string } = {},
  ): Promise<{ run_id: string }> {
    return this.deliver(runId, parseInput(named, { event }), payload, idempotencyKey);
  }

  deliver(runId: string, channel: Channel, payload: Json, idempotencyKey?: string): Promise<{ run_id: string }> {
    const { store, records, temporal } = this.core;
    checkedSize(payload, "The event's payload");
    return store.idempotency.once(idempotencyKey, ['event', runId, channel, payload], async (token) => {
      const first = await records.head(runId);
      const head =
        first.status === 'running' ? first : await records.settled((await store.runs.latest(first.origin)) ?? first);
      if (head.status !== 'running') {
        // The first request may have been cut off after its event was kept, and the run has since taken it and ended.
        const recipient = await store.waits.recipientOf(token);
        if (recipient !== undefined) return { run_id: recipient };
        throw new BraidError('RUN_ENDED', `The run has ended as ${head.status}, and takes no events.`, {
          kind: 'conflict',
        });
      }
      for (const wait of await store.waits.send(token, head.id, channel, payload))
        await temporal.wake(wait.waiter, wait.id);
      return { run_id: head.id };
    });
  }
}

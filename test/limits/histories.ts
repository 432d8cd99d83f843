// Ways to see what a run costs Temporal.
import type { TestBraid } from '../support/braid.js';

export const handleOf = (t: TestBraid, id: string) => t.braid.core.temporal.client.workflow.getHandle(id);

export async function pendingOf(t: TestBraid, id: string) {
  const { pendingActivities, pendingChildren } = (await handleOf(t, id).describe()).raw;
  return { activities: pendingActivities ?? [], children: pendingChildren ?? [] };
}

/** Each event of the history that is of this kind, such as `timerStarted`. */
export async function eventsOf(t: TestBraid, id: string, kind: string) {
  const { events } = await handleOf(t, id).fetchHistory();
  return events.flatMap((event) => event[`${kind}EventAttributes`] ?? []);
}

import { fitsLimit } from '../../values/limits.js';

const EVENTS = { localActivity: 1, signal: 4, timer: 5, activity: 6, child: 9, detached: 9 } as const;
export type Kind = keyof typeof EVENTS;

/** A larger payload goes to the store. Open runs were counted by this number, so it must not follow that threshold. */
export const LARGEST_PAYLOAD = 8192;
/** A failure has a message beside its details. */
const LARGEST_FAILURE = LARGEST_PAYLOAD + 3000;

const encoder = new TextEncoder();

/** The most bytes that a value takes in a history. */
function bytesOf(value: unknown): number {
  if (!fitsLimit(value, LARGEST_PAYLOAD)) return LARGEST_PAYLOAD;
  return Math.min(LARGEST_PAYLOAD, encoder.encode(JSON.stringify(value)).length);
}

/**
 * How much of its history a workflow has used. The server's own figures are not used, because they vary with the timing of
 * local activities, and a replay would see others.
 */
export class Usage {
  events = 0;
  /** Counts values only. What Braid sends beside them may grow in a later release, which must not change a replay. */
  bytes = 0;
  /** Temporal counts each of these children as pending until it ends. */
  detached = 0;

  add(kind: Kind, values: unknown[] = []): void {
    this.events += EVENTS[kind];
    for (const value of values) this.bytes += bytesOf(value);
    if (kind === 'detached') this.detached++;
  }

  addAnswer(kind: Kind, answer: unknown): void {
    // A detached child's ending is written to this history later, unseen.
    if (kind === 'detached') this.bytes += LARGEST_FAILURE;
    else if (answer !== undefined) this.bytes += bytesOf(answer);
  }

  addFailure(kind: Kind): void {
    if (kind !== 'timer') this.bytes += LARGEST_FAILURE;
  }
}

import { setImmediate } from 'node:timers/promises';
import type { JournalEntry } from './store.js';

/** Saves an entry. If the entry cannot be saved, the promise never settles, because the run must not go on. */
export type WriteEntry = (position: number, entry: JournalEntry) => Promise<void>;

/** Carries out a request. `inDoubt` means that a lost worker may already have begun it. */
type Perform<Value> = (inDoubt: boolean) => Promise<Value>;

/** The `JournalEntry.request` that marks a cancellation from outside. */
const CANCELLATION = -1;

/**
 * Gives a run the answers to its requests one at a time, each only once it is on disk. After a crash it gives
 * the same answers in the same order, at the same times, so the interpreter arrives where it was.
 */
export class Journal {
  now: number;
  private requests = 0;
  private position: number;
  private readonly waiting = new Map<number, { step: string; resolve(value: never): void }>();
  /** Requests that are held back until the replay shows whether they have an answer. */
  private held: Map<number, Perform<unknown>> | undefined = new Map();
  private writes = Promise.resolve();

  constructor(
    private readonly entries: JournalEntry[],
    startedAt: number,
    private readonly write: WriteEntry,
    onCancel: () => void,
  ) {
    this.now = startedAt;
    this.position = entries.length;
    this.waiting.set(CANCELLATION, { step: 'cancel', resolve: onCancel });
  }

  request<Value>(step: string, perform: Perform<Value>): Promise<Value> {
    const request = this.requests++;
    return new Promise((resolve) => {
      this.waiting.set(request, { step, resolve });
      if (this.held) this.held.set(request, perform);
      else this.begin(request, perform, false);
    });
  }

  /** Replays the entries. If the run's requests differ, resolves to the mismatch and gives no more answers. */
  async replay(): Promise<string | undefined> {
    // Before each answer, let the interpreter run until it is idle, as it does between two live writes.
    await setImmediate();
    for (const entry of this.entries) {
      const { request, step } = entry;
      const asked = this.waiting.get(request)?.step;
      if (request !== CANCELLATION && (asked === undefined || asked !== (step ?? asked)))
        return `Request ${request} was ${step === undefined ? 'answered' : `"${step}"`}, but is now ${asked === undefined ? 'not made' : `"${asked}"`}.`;
      this.answer(entry);
      await setImmediate();
    }
    return undefined;
  }

  async cancel(): Promise<void> {
    if (this.waiting.has(CANCELLATION)) await this.save(CANCELLATION, undefined);
    await setImmediate();
  }

  /** The requests that have no answer yet. A lost worker can have begun only these. */
  openRequests(): Set<number> {
    return new Set(this.held?.keys());
  }

  goLive(inDoubt?: Set<number>): void {
    const { held } = this;
    this.held = undefined;
    for (const [request, perform] of held ?? []) this.begin(request, perform, inDoubt?.has(request) ?? false);
  }

  private begin(request: number, perform: Perform<unknown>, inDoubt: boolean): void {
    void perform(inDoubt).then((value) => this.save(request, value));
  }

  private save(request: number, value: unknown): Promise<void> {
    this.writes = this.writes.then(async () => {
      const entry = { request, step: this.waiting.get(request)?.step, at: Math.max(this.now, Date.now()), value };
      await this.write(this.position++, entry);
      this.answer(entry);
    });
    return this.writes;
  }

  private answer({ request, at, value }: JournalEntry): void {
    this.now = at;
    this.held?.delete(request);
    this.waiting.get(request)?.resolve(value as never);
    this.waiting.delete(request);
  }
}

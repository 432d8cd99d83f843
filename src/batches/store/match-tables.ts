// What matching keeps in memory: a hash and a few numbers for each item, however large the item is.
import { hash } from 'node:crypto';

const NONE = -1;

/** The batch and position in which an origin began. */
export function partsOf(origin: string): [batch: string, position: number] {
  const dot = origin.lastIndexOf('.');
  return [origin.slice(0, dot), Number(origin.slice(dot + 1))];
}

export const hashOf = (text: string): string => hash('sha256', text, 'binary');

/** For each name, the positions that have it, in order. */
export class Queues {
  private readonly last = new Map<string, number>();
  /** Each queue is a ring, so its last position leads to its first. */
  private readonly next: Int32Array;

  constructor(total: number) {
    this.next = new Int32Array(total);
  }

  get isEmpty(): boolean {
    return this.last.size === 0;
  }

  add(name: string, position: number): void {
    const key = hashOf(name);
    const last = this.last.get(key) ?? position;
    this.next[position] = last === position ? position : (this.next[last] as number);
    this.next[last] = position;
    this.last.set(key, position);
  }

  take(name: string): number | undefined {
    const key = hashOf(name);
    const last = this.last.get(key);
    if (last === undefined) return undefined;
    const first = this.next[last] as number;
    if (first === last) this.last.delete(key);
    else this.next[last] = this.next[first] as number;
    return first;
  }
}

/** A set of origins, at one byte each. */
export class Origins {
  private readonly batches = new Map<string, Uint8Array>();

  /** Returns false if the origin is there already. */
  add(origin: string): boolean {
    const [batch, position] = partsOf(origin);
    let flags = this.batches.get(batch) ?? new Uint8Array();
    if (position >= flags.length) {
      const known = flags;
      (flags = new Uint8Array(2 * position + 1)).set(known);
      this.batches.set(batch, flags);
    }
    const isNew = flags[position] === 0;
    flags[position] = 1;
    return isNew;
  }
}

/** For each position, a place in an earlier batch, or none. */
export class Places {
  private readonly batches: string[] = [];
  private readonly batchAt: Int32Array;
  private readonly positionAt: Int32Array;

  constructor(total: number) {
    this.batchAt = new Int32Array(total).fill(NONE);
    this.positionAt = new Int32Array(total);
  }

  set(at: number, batch: string, position: number): void {
    if (!this.batches.includes(batch)) this.batches.push(batch);
    this.batchAt[at] = this.batches.indexOf(batch);
    this.positionAt[at] = position;
  }

  get(at: number): { batch: string; position: number } | undefined {
    const batch = this.batches[this.batchAt[at] as number];
    return batch === undefined ? undefined : { batch, position: this.positionAt[at] as number };
  }
}

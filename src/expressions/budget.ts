import { BraidError } from '../values/errors.js';
import { plain } from '../values/exact.js';
import type { Json, JsonObject } from '../values/json.js';

/** A step is about 30 ns of work or 8 bytes of memory. Changing a price changes how old runs replay. */
const STEPS = 10_000_000;
const CHARACTERS_PER_STEP = 8;
export const STEPS_PER_KEY = 6;

/** Which release's results an expression gives. The engine decides this for each run. */
export interface Rules {
  /** Orders, rounds and refuses as 0.1.0 did. */
  isLegacy: boolean;
  hasNamedZones: boolean;
}

const NEWEST_RULES: Rules = { isLegacy: false, hasNamedZones: true };

/** What one render may spend. Work is paid for before it is done, wherever its size is known. */
export class Budget {
  spent = 0;
  /** The patterns that are paid for. A worker's cache cannot tell, since it differs between replays. */
  patterns?: Set<string>;

  constructor(readonly rules: Rules = NEWEST_RULES) {}

  spend(steps: number): void {
    if ((this.spent += steps) <= STEPS) return;
    this.spent = STEPS;
    throw new BraidError(
      'EXPRESSION_TOO_COSTLY',
      'The expression takes more than the limit of 10,000,000 steps. Give it less data, or use tools/code_js.',
    );
  }

  spendOnText(length: number): void {
    this.spend((length - (length % CHARACTERS_PER_STEP)) / CHARACTERS_PER_STEP);
  }

  keysOf(object: JsonObject): string[] {
    const keys = Object.keys(object);
    // V8 keeps a large object as a hash table, whose keys it has to sort.
    this.spend(2 + keys.length * (keys.length > 100 ? 3 * STEPS_PER_KEY : 2));
    return keys;
  }

  /** Pays for visiting all of a value, which may hold the same large part many times. */
  spendOnAll(given: Json): void {
    const value = plain(given);
    if (typeof value === 'string') this.spend(3 + (value.length >>> 2));
    else if (typeof value !== 'object' || value === null) this.spend(4);
    else if (Array.isArray(value)) {
      this.spend(3);
      for (const item of value) this.spendOnAll(item);
    } else {
      for (const key of this.keysOf(value)) {
        this.spendOnText(key.length);
        this.spendOnAll(value[key] as Json);
      }
    }
  }
}

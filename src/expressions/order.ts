// The one ordering of `<`, `min`, `max`, `sort` and `sortBy`.
import { plain, plainFrom } from '../values/exact.js';
import type { Json } from '../values/json.js';
import type { Budget } from './budget.js';
import { parseInstant, type Instant } from './instant.js';
import { describeValue, expressionError } from './values.js';

const INTEGER = /^-?\d{1,400}$/;

/** A value with what it takes to order it, so that a sort reads each text only once. */
interface Ranked {
  value: Json;
  instant?: Instant;
  /** An integer that is too long for a double, and so is a string. */
  longId?: bigint;
}

function ranked(given: Json, budget: Budget): Ranked {
  const value = plain(given);
  if (typeof value !== 'string' || budget.rules.isLegacy) return { value };
  if (value.length < 16 || !INTEGER.test(value)) return { value, instant: parseInstant(value, budget) };
  budget.spend(10);
  return typeof plainFrom(value) === 'string' ? { value, longId: BigInt(value) } : { value };
}

function magnitude({ value, longId }: Ranked): number | bigint | undefined {
  if (longId !== undefined || typeof value === 'number') return longId ?? (value as number);
  return typeof value === 'string' && INTEGER.test(value) ? Number(value) : undefined;
}

function comparePlain(left: Json, right: Json, budget: Budget): number {
  if (typeof left === 'number' && typeof right === 'number') return left - right;
  if (typeof left === 'boolean' && typeof right === 'boolean') return +left - +right;
  if (typeof left !== 'string' || typeof right !== 'string') {
    throw expressionError(`Cannot compare ${describeValue(left)} with ${describeValue(right)}.`);
  }
  budget.spendOnText(8 + (left.length < right.length ? left.length : right.length));
  return left < right ? -1 : left > right ? 1 : 0;
}

function compareRanked(left: Ranked, right: Ranked, budget: Budget): number {
  if (left.instant && right.instant) return left.instant.ms - right.instant.ms || left.instant.ns - right.instant.ns;
  if (left.longId !== undefined || right.longId !== undefined) {
    const [first, second] = [magnitude(left), magnitude(right)];
    if (first !== undefined && second !== undefined) return first < second ? -1 : first > second ? 1 : 0;
  }
  return comparePlain(left.value, right.value, budget);
}

/** For the operators. Two times are ordered as instants, whatever their offsets, and long ids as numbers. */
export function compare(left: Json, right: Json, budget: Budget): number {
  if (typeof left === 'number' && typeof right === 'number') return left - right;
  if (!budget.rules.isLegacy) return compareRanked(ranked(left, budget), ranked(right, budget), budget);
  // In 0.1.0 only the operators read times, and they did not know long ids.
  const first = typeof left === 'string' ? parseInstant(left, budget) : undefined;
  const second = first && typeof right === 'string' ? parseInstant(right, budget) : undefined;
  return first && second ? first.ms - second.ms : comparePlain(left, right, budget);
}

/** The greatest of some values if `sign` is 1, and the least if it is -1. */
export function extreme(values: Json[], sign: 1 | -1, budget: Budget): Json {
  let found = 0;
  let best = ranked(values[0] as Json, budget);
  for (let index = 1; index < values.length; index++) {
    const next = ranked(values[index] as Json, budget);
    if (sign * compareRanked(next, best, budget) > 0) [found, best] = [index, next];
  }
  return values[found] as Json;
}

/** A stable sort of `items` by the key at the same index. */
export function sortedBy(items: Json[], keys: Json[], budget: Budget): Json[] {
  budget.spend(items.length * Math.ceil(4 + 2 * Math.log2(items.length + 1)));
  const ranks = keys.map((key) => ranked(key, budget));
  const order = items.map((_, index) => index);
  order.sort((a, b) => compareRanked(ranks[a] as Ranked, ranks[b] as Ranked, budget));
  return order.map((index) => items[index] as Json);
}

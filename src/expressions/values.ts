import { BraidError } from '../values/errors.js';
import { isObject, own, type Json, type JsonObject } from '../values/json.js';
import type { Budget } from './budget.js';

export function expressionError(message: string): BraidError {
  return new BraidError('EXPRESSION_ERROR', message);
}

export function typeOf(value: Json): 'null' | 'bool' | 'number' | 'string' | 'list' | 'map' {
  if (value === null) return 'null';
  if (typeof value === 'object') return Array.isArray(value) ? 'list' : 'map';
  return typeof value === 'boolean' ? 'bool' : typeof value === 'number' ? 'number' : 'string';
}

export function quoted(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}

export function describeValue(value: Json): string {
  if (typeof value === 'string') return `the string ${quoted(value)}`;
  if (typeof value === 'number') return `the number ${value}`;
  return typeof value === 'object' && value !== null ? `a ${typeOf(value)}` : String(value);
}

export function asBool(value: Json, user: string): boolean {
  if (typeof value === 'boolean') return value;
  throw expressionError(`${user} needs true or false, but got ${describeValue(value)}.`);
}

/** JSON has no NaN, Infinity or negative zero. */
export function finite(value: number): number {
  if (value - value === 0) return value + 0;
  throw expressionError('The result is not a finite number.');
}

export function toText(value: Json, budget: Budget): string {
  if (typeof value === 'string') return value;
  budget.spendOnAll(value);
  return JSON.stringify(value);
}

export function toKey(value: Json, budget: Budget): string {
  if (typeof value === 'number' || typeof value === 'boolean') return `${value}`;
  if (typeof value !== 'string') throw expressionError(`A key must be a string, but got ${describeValue(value)}.`);
  budget.spendOnText(value.length);
  return value;
}

export function setKey(object: JsonObject, key: string, value: Json): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

export function equal(left: Json, right: Json | undefined, budget: Budget): boolean {
  budget.spend(1);
  if (typeof left !== 'object' || left === null) {
    if (typeof left === 'string' && typeof right === 'string' && left.length === right.length) {
      budget.spendOnText(left.length);
    }
    return left === right;
  }
  // No shortcut for one and the same object: which values are shared can differ on a replay, and the cost must not.
  if (Array.isArray(left)) {
    return Array.isArray(right) && left.length === right.length && left.every((x, i) => equal(x, right[i], budget));
  }
  if (!isObject(right)) return false;
  const keys = budget.keysOf(left);
  if (keys.length !== budget.keysOf(right).length) return false;
  return keys.every((key) => equal(left[key] as Json, own(right, key), budget));
}

export function compare(left: Json, right: Json, budget: Budget): number {
  if (typeof left === 'number' && typeof right === 'number') return left - right;
  if (typeof left === 'boolean' && typeof right === 'boolean') return +left - +right;
  if (typeof left !== 'string' || typeof right !== 'string') {
    throw expressionError(`Cannot compare ${describeValue(left)} with ${describeValue(right)}.`);
  }
  budget.spendOnText(8 + (left.length < right.length ? left.length : right.length));
  return left < right ? -1 : left > right ? 1 : 0;
}

/** A stable sort of `items` by the key at the same index. */
export function sortedBy(items: Json[], keys: Json[], budget: Budget): Json[] {
  budget.spend(items.length * Math.ceil(4 + 2 * Math.log2(items.length + 1)));
  const order = items.map((_, index) => index);
  order.sort((a, b) => compare(keys[a] as Json, keys[b] as Json, budget));
  return order.map((index) => items[index] as Json);
}

/** A text that two values share exactly when they are equal. */
export function fingerprint(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(fingerprint).join()}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${fingerprint(value[key] as Json)}`).join()}}`;
}

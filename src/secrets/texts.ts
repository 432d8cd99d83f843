import { digitsOf, isExact, type Exact } from '../values/exact.js';

export type Leaf = string | number | Exact;

export function textOf(leaf: Leaf): string {
  return isExact(leaf) ? digitsOf(leaf) : String(leaf);
}

/** `isMessage`: the text is the whole value, or stands under the key `message`. */
export type Change = ((leaf: Leaf, isMessage: boolean) => Leaf) & { spares?: (part: object) => boolean };

function changed(value: unknown, change: Change, isMessage: boolean): unknown {
  if (typeof value === 'string' || typeof value === 'number' || isExact(value)) return change(value, isMessage);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    const items = value.map((item) => changed(item, change, false));
    return items.some((item, index) => item !== value[index]) ? items : value;
  }
  if (change.spares?.(value)) return value;
  let differs = false;
  const entries = Object.entries(value).map(([key, part]) => {
    const entry = [textOf(change(key, false)), changed(part, change, key === 'message')] as const;
    differs ||= entry[0] !== key || entry[1] !== part;
    return entry;
  });
  return differs ? Object.fromEntries(entries) : value;
}

/** Changes every text, number and key. Returns the same object if nothing changes, so a large value is not copied. */
export function mapTexts<Value>(value: Value, change: Change): Value {
  return changed(value, change, true) as Value;
}

/** Stops at the first text or key that the pattern finds. Every call's input is searched, so this builds nothing. */
export function hasText(value: unknown, pattern: RegExp): boolean {
  if (typeof value === 'string') return pattern.test(value);
  if (typeof value !== 'object' || value === null) return false;
  if (Array.isArray(value)) return value.some((item) => hasText(item, pattern));
  for (const key in value) if (pattern.test(key) || hasText(value[key as keyof object], pattern)) return true;
  return false;
}

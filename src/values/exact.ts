// An exact number is one whose text a double would not give back, such as 8123456789012345679 or 1.10. Values travel as
// JSON, so Braid holds it as `{ [MARK]: text }`. MARK is half of a character, which no decoded text can hold. Only an
// escape in JSON or YAML, or code, can make such a key, and there it is escaped with one more MARK.

export const MARK = '\ud800';
/** MARK as `JSON.stringify` writes it. */
export const WRITTEN_MARK = '\\ud800';
export type Exact = { [MARK]: string };

// Looking up a global is slow in Temporal's sandbox.
const { isArray } = Array;
const { fromEntries, keys } = Object;

const ONLY_MARKS = /^\ud800+$/;

export function isExact(value: unknown): value is Exact {
  return typeof value === 'object' && value !== null && typeof (value as Exact)[MARK] === 'string';
}

/** The number that is written as `text`. */
export function numberFrom(text: string): number | Exact {
  const number = plainFrom(text);
  return typeof number === 'number' && `${number}` === text ? number : { [MARK]: text };
}

export function digitsOf(exact: Exact): string {
  return exact[MARK];
}

/** The nearest double. An integer that is too long for one, such as a 64-bit id, is a string. */
export function plainFrom(digits: string): number | string {
  const number = Number(digits);
  const fits = /[.eE]/.test(digits) ? Number.isFinite(number) : Number.isSafeInteger(number);
  return fits ? number + 0 : digits;
}

/** What an exact number acts as wherever it is not just passed on. Any other value is returned as it is. */
export function plain<Value>(value: Value): Exclude<Value, Exact> | number | string {
  return isExact(value) ? plainFrom(value[MARK]) : (value as Exclude<Value, Exact>);
}

export function escapedKey(key: string): string {
  return key[0] === MARK && ONLY_MARKS.test(key) ? MARK + key : key;
}

export function unescapedKey(key: string): string {
  return key[1] === MARK && ONLY_MARKS.test(key) ? key.slice(1) : key;
}

interface Changes {
  /** Gives what stands for a list or a map, or `undefined` to go into it. */
  part?: (part: object) => unknown;
  key?: (key: string) => string;
}

/** Copies only the parts that change. */
export function rewritten<Value>(value: Value, changes: Changes): Value {
  if (typeof value !== 'object' || value === null) return value;
  const replaced = changes.part?.(value);
  if (replaced !== undefined) return replaced as Value;
  if (isArray(value)) {
    let items: unknown[] | undefined;
    for (let index = 0; index < value.length; index++) {
      const item: unknown = rewritten(value[index], changes);
      if (item !== value[index]) (items ??= [...value])[index] = item;
    }
    return (items ?? value) as Value;
  }
  const object = value as Record<string, unknown>;
  const names = keys(object);
  let entries: [string, unknown][] | undefined;
  for (let index = 0; index < names.length; index++) {
    const name = names[index] as string;
    const key = changes.key?.(name) ?? name;
    const part = rewritten(object[name], changes);
    if (key === name && part === object[name]) continue;
    entries ??= names.map((other) => [other, object[other]]);
    entries[index] = [key, part];
  }
  return entries ? (fromEntries(entries) as Value) : value;
}

const toPlain = (part: object): unknown => (isExact(part) ? plain(part) : undefined);
const toDigits = (part: object): unknown => (isExact(part) ? digitsOf(part) : undefined);

/** The value with `plain` applied to each number, for use inside Braid. */
export function withPlainNumbers<Value>(value: Value): Value {
  return rewritten(value, { part: toPlain });
}

/** The value for a place where only text can go, such as a form: each exact number is the text that was written. */
export function withDigitsAsText<Value>(value: Value): Value {
  return rewritten(value, { part: toDigits, key: unescapedKey });
}

/** An ordinary value, for code that knows nothing of exact numbers: scripts, users' nodes and callers. */
export function exported<Value>(value: Value): Value {
  return rewritten(value, { part: toPlain, key: unescapedKey });
}

/** The reverse of `exported`: nothing in the result is an exact number. Parts in `spared` are in Braid's form already. */
export function imported<Value>(value: Value, spared?: WeakSet<object>): Value {
  return rewritten(value, { part: (part) => (spared?.has(part) ? part : undefined), key: escapedKey });
}

/** JSON in which each exact number is the double or the string that it acts as. */
export function plainJson(value: unknown): string {
  const json = JSON.stringify(value);
  return json.includes(WRITTEN_MARK) ? JSON.stringify(exported(value)) : json;
}

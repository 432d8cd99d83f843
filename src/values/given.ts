// The library's methods take ordinary values, which may come from anywhere. The API calls the same methods with values
// from `parseJson`. Only identity tells an exact number from data that looks like one.
import { imported, MARK, rewritten } from './exact.js';
import { checkedSize } from './limits.js';

const parsed = new WeakSet<object>();

function note(part: object): undefined {
  if (!Array.isArray(part) && Object.keys(part).some((key) => key.startsWith(MARK))) parsed.add(part);
}

/** Says that the value is in Braid's form already, so that `givenValue` keeps its exact numbers. */
export function asParsed<Value>(value: Value): Value {
  return rewritten(value, { part: note });
}

/** A caller's value in Braid's form. Throws if it is over the limits for one value. */
export function givenValue<Value>(value: Value, what: string, ceiling?: number): Value {
  checkedSize(value, what, ceiling);
  return imported(value, parsed);
}

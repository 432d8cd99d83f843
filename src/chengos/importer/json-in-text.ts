import { withPlainNumbers } from '../../values/exact.js';
import { parseJson } from '../../values/json-text.js';
import type { Json } from '../../values/json.js';
import { checkedSize } from '../../values/limits.js';

/** ChengOS keeps objects and lists as JSON text about as often as it keeps them as values. */
export function parsedIfJson(value: Json): Json {
  if (typeof value !== 'string' || !/^\s*[[{]/.test(value)) return value;
  try {
    const parsed = parseJson(value);
    checkedSize(parsed, 'The JSON');
    return withPlainNumbers(parsed);
  } catch {
    return value;
  }
}

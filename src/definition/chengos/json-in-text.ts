import { parseJson } from '../json-text.js';
import type { Json } from '../json.js';
import { checkedSize } from '../limits.js';

/** ChengOS keeps objects and lists as JSON text about as often as it keeps them as values. */
export function parsedIfJson(value: Json): Json {
  if (typeof value !== 'string' || !/^\s*[[{]/.test(value)) return value;
  try {
    const parsed = parseJson(value);
    checkedSize(parsed, 'The JSON');
    return parsed;
  } catch {
    return value;
  }
}

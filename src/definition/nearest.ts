import { closest, distance } from 'fastest-levenshtein';

const LISTED_AT_MOST = 12;

/** A sentence that points to the known name which was probably meant, with a leading space; or nothing. */
export function suggest(name: string, known: readonly string[]): string {
  if (known.length === 0) return '';
  const typed = name.slice(0, 100);
  const nearest = known.find((other) => other.endsWith(`/${typed}`)) ?? closest(typed, known);
  const isNear = nearest.endsWith(typed) || distance(typed, nearest) <= Math.max(2, typed.length / 2);
  if (isNear) return ` Did you mean "${nearest}"?`;
  return known.length <= LISTED_AT_MOST ? ` Known: ${known.join(', ')}.` : '';
}

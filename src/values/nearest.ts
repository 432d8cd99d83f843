import { closest, distance } from 'fastest-levenshtein';

const LISTED_AT_MOST = 12;
/** What other workflow tools call Braid's keys. */
const FOREIGN = new Map(
  Object.entries({
    needs: 'after',
    depends_on: 'after',
    dependsOn: 'after',
    steps: 'tasks',
    jobs: 'tasks',
    if: 'when',
  }),
);

/** Returns a sentence, with a leading space, that suggests the known name probably meant; or `""`. */
export function suggest(name: string, known: readonly string[]): string {
  if (known.length === 0) return '';
  const ours = FOREIGN.get(name) ?? '';
  const typed = known.includes(ours) ? ours : name.slice(0, 100);
  const nearest = known.find((other) => other.endsWith(`/${typed}`)) ?? closest(typed, known);
  const isNear = nearest.endsWith(typed) || distance(typed, nearest) <= Math.max(2, typed.length / 2);
  if (isNear) return ` Did you mean "${nearest}"?`;
  return known.length <= LISTED_AT_MOST ? ` Known: ${known.join(', ')}.` : '';
}

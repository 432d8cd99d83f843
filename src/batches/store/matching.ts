// What a batch's items take over from the batches that it retries. Items are matched by content, not position, since the
// list may have been fetched again.
import { canonicalJson, isObject, omit, type Json } from '../../values/json.js';
import { isCredentialOfItem } from '../../engine/retry/credentials.js';
import type { BatchSpec } from '../../engine/services.js';
import type { Db } from '../../store/database.js';
import type { BatchItemRow } from '../../store/tables.js';
import { hashOf, Origins, partsOf, Places, Queues } from './match-tables.js';
import { itemsIn, spansOf, type Items, type NewItem, type Span } from './pages.js';

export interface EarlierBatch {
  id: string;
  total: number;
  /** It gave its items the same `input_data` as the new batch does. */
  isAlike: boolean;
  /** It read the same file with the same options, so it has the same row at each position. */
  hasSameRows: boolean;
}

export interface Match {
  origin: string;
  /** The result that the item takes over. Without it, the item continues the earlier item's run. */
  result?: { batch: string; position: number };
}

/** Origins follow the items' order, so that saving a group of runs touches one index page, not one page per run. */
export function originOf({ batch, position, origin }: Pick<BatchItemRow, 'batch' | 'position' | 'origin'>): string {
  return origin ?? `${batch}.${position}`;
}

function contentOf(item: Json, without: string[] = []): string {
  return canonicalJson(without.length > 0 && isObject(item) ? omit(item, without) : item);
}

function withoutCredentials(given: Json, incidental: string[]): string {
  const item = JSON.parse(contentOf(given, incidental)) as Json;
  return JSON.stringify({ item }, (name, value: Json) => (isCredentialOfItem(name) ? undefined : value));
}

async function reusableIn(db: Db, batch: string, [start, end]: Span): Promise<Set<number>> {
  const results = await db
    .selectFrom('braid_batch_results')
    .select(['position', 'succeeded', 'incomplete'])
    .where('batch', '=', batch)
    .where('position', '>=', start)
    .where('position', '<', end)
    .execute();
  return new Set(results.filter((result) => result.succeeded && !result.incomplete).map(({ position }) => position));
}

/**
 * An identical item that succeeded reuses its result; any other match continues the earlier item's run. All of `earlier`
 * is searched, newest first: an item can be missing from one list and return, and must not run twice. The pairs depend
 * only on the items, so an opening that is repeated after a crash finds the same ones.
 */
export async function matchItems(
  db: Db,
  { incidental }: BatchSpec,
  items: Items,
  total: number,
  earlier: EarlierBatch[],
): Promise<(position: number) => Match | undefined> {
  if (earlier.length === 0) return () => undefined;
  const origins = new Places(total);
  const results = new Places(total);
  /** Of each item's whole content. Only kept where the name that it is matched by leaves something out. */
  const wholes: string[] = [];
  /** By earlier batch, a flag for each item that has no match, and no later copy in a newer batch. */
  const left = new Map<string, Uint8Array>();
  let unmatched = total;

  async function queuesBy(nameOf: (item: NewItem, position: number) => string): Promise<Queues> {
    const queues = new Queues(total);
    let position = 0;
    for await (const group of items())
      for (const item of group) {
        if (!origins.get(position)) queues.add(nameOf(item, position), position);
        position++;
      }
    return queues;
  }

  async function matchByContent(): Promise<void> {
    const queues = await queuesBy(({ value }, position) => {
      if (incidental.length > 0) wholes[position] = hashOf(contentOf(value));
      return contentOf(value, incidental);
    });
    const seen = new Origins();
    for (const { id, total: count, isAlike } of earlier)
      for await (const span of spansOf(count)) {
        if (queues.isEmpty) return;
        const reusable = isAlike ? await reusableIn(db, id, span) : undefined;
        for (const candidate of await itemsIn(db, id, span)) {
          if (!seen.add(originOf(candidate))) continue;
          const item = JSON.parse(candidate.item) as Json;
          const position = queues.take(contentOf(item, incidental));
          if (position === undefined) {
            if (!left.has(id)) left.set(id, new Uint8Array(count));
            (left.get(id) as Uint8Array)[candidate.position] = 1;
            continue;
          }
          unmatched--;
          origins.set(position, ...partsOf(originOf(candidate)));
          const isSame = incidental.length === 0 || wholes[position] === hashOf(contentOf(item));
          if (isSame && reusable?.has(candidate.position)) results.set(position, id, candidate.position);
        }
      }
  }

  /** An item with a new credential continues its earlier run, in which only the calls whose own input changed are made again. */
  async function matchWithoutCredentials(): Promise<void> {
    const queues = await queuesBy(({ value }) => withoutCredentials(value, incidental));
    for (const [id, flags] of left)
      for await (const span of spansOf(flags.length)) {
        if (queues.isEmpty) return;
        for (const candidate of flags.subarray(...span).includes(1) ? await itemsIn(db, id, span) : []) {
          if (!flags[candidate.position]) continue;
          const position = queues.take(withoutCredentials(JSON.parse(candidate.item) as Json, incidental));
          if (position !== undefined) origins.set(position, ...partsOf(originOf(candidate)));
        }
      }
  }

  /** A change to the target's `inputs` changes how a row is read, but not which row it is. */
  async function matchByPosition({ id, isAlike }: EarlierBatch): Promise<void> {
    for await (const span of spansOf(total)) {
      const reusable = isAlike ? await reusableIn(db, id, span) : undefined;
      for (const row of await itemsIn(db, id, span)) {
        origins.set(row.position, ...partsOf(originOf(row)));
        if (reusable?.has(row.position)) results.set(row.position, id, row.position);
      }
    }
  }

  await (earlier[0]?.hasSameRows ? matchByPosition(earlier[0]) : matchByContent());
  if (unmatched > 0 && left.size > 0) await matchWithoutCredentials();
  return (position) => {
    const first = origins.get(position);
    return first && { origin: originOf({ ...first, origin: null }), result: results.get(position) };
  };
}

import { chunksOf, type Db } from '../store/database.js';

/**
 * Groups the trees that retries link into families. A family is deleted as a whole: a retry reads the earlier trees,
 * and an earlier tree that outlived its retry could be retried again, which would repeat that retry's calls.
 */
export async function familiesOf(db: Db, trees: string[]): Promise<string[][]> {
  const families = new Map(trees.map((tree) => [tree, [tree]]));
  for (let unread = trees; unread.length > 0;) {
    const found: string[] = [];
    for (const chunk of chunksOf(unread)) {
      const ties = await db
        .selectFrom('braid_runs as own')
        .innerJoin('braid_runs as other', 'other.origin', 'own.origin')
        .select(['own.tree as from', 'other.tree as to'])
        .distinct()
        .where('own.tree', 'in', chunk)
        .whereRef('other.tree', '!=', 'own.tree')
        .execute();
      for (const { from, to } of ties) {
        if (!families.has(to)) found.push(to);
        const [family = [], other = [to]] = [families.get(from), families.get(to)];
        if (family === other) continue;
        family.push(...other);
        for (const tree of other) families.set(tree, family);
      }
    }
    unread = found;
  }
  return [...new Set(families.values())];
}

import { createHash } from 'node:crypto';
import { BraidError } from '../values/errors.js';
import type { Db } from './database.js';
import type { GroupCommit } from './group-commit.js';
import type { Tables } from './tables.js';

/** A larger value would hold up every other write in its group. */
const GROUPED_BYTES = 1024 * 1024;

type Row = Tables['braid_large_values'];

async function insertAll(trx: Db, rows: Row[]): Promise<void> {
  for (const row of rows) {
    // Retention goes by `saved_at`, so a value that is used again must count as new.
    const touched = await trx
      .updateTable('braid_large_values')
      .set({ saved_at: row.saved_at })
      .where('tree', '=', row.tree)
      .where('hash', '=', row.hash)
      .where('saved_at', '<', row.saved_at - 60_000)
      .executeTakeFirst();
    if (touched.numUpdatedRows === 0n)
      await trx
        .insertInto('braid_large_values')
        .values(row)
        .onConflict((clash) => clash.doNothing())
        .execute();
  }
}

/** Values that are too large for history, by content within each run tree. */
export class LargeValueStore {
  private readonly insert: (row: Row) => Promise<void>;

  constructor(
    private readonly db: Db,
    commits: GroupCommit,
  ) {
    const grouped = commits.writer(insertAll);
    this.insert = (row) => (row.bytes.length > GROUPED_BYTES ? insertAll(db, [row]) : grouped(row));
  }

  /** Returns the hash that `load` takes. */
  async save(tree: string, bytes: Uint8Array): Promise<string> {
    const hash = createHash('sha256').update(bytes).digest('hex');
    await this.insert({
      tree,
      hash,
      saved_at: Date.now(),
      bytes: Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length),
    });
    return hash;
  }

  async load(tree: string, hash: string): Promise<Uint8Array> {
    const row = await this.db
      .selectFrom('braid_large_values')
      .select('bytes')
      .where('tree', '=', tree)
      .where('hash', '=', hash)
      .executeTakeFirst();
    if (!row)
      throw new BraidError(
        'VALUE_NOT_FOUND',
        `A value of run ${tree} is not in the store. All of Braid's processes must use the same store.`,
        { kind: 'not_found' },
      );
    return row.bytes;
  }
}

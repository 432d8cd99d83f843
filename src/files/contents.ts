import { sql } from 'kysely';
import { setImmediate } from 'node:timers/promises';
import { giveWay, type Database, type Db } from '../store/database.js';
import { BraidError } from '../values/errors.js';

const CHUNKS_PER_CHECKPOINT = 4;
const CHUNKS_PER_DELETE = 8;

/** The `written_at` of a content that is being deleted. */
export const DISCARDED = 0;

export const saveAbandoned = (): BraidError =>
  new BraidError('FILE_ABANDONED', 'The file was not saved: no bytes of it reached the store for an hour.');

/**
 * The bytes of files, in chunks under a random id. A content is listed as loose while no file owns it, which is while
 * it is written or deleted. So the sweep finds what a killed process left. Every method is safe to repeat.
 */
export class ContentStore {
  private readonly db: Db;

  constructor(private readonly database: Database) {
    this.db = database.db;
  }

  async write(content: string, position: number, bytes: Uint8Array): Promise<void> {
    const began = performance.now();
    await this.db.transaction().execute(async (trx) => {
      const written_at = Date.now();
      if (position === 0)
        await trx
          .insertInto('braid_loose_contents')
          .values({ content, written_at })
          .onConflict((clash) => clash.doNothing())
          .execute();
      const { numUpdatedRows } = await trx
        .updateTable('braid_loose_contents')
        .set({ written_at })
        .where('content', '=', content)
        .where('written_at', '!=', DISCARDED)
        .executeTakeFirst();
      if (numUpdatedRows === 0n) throw saveAbandoned();
      await trx
        .insertInto('braid_file_chunks')
        .values({ content, position, bytes })
        .onConflict((clash) => clash.doNothing())
        .execute();
    });
    // SQLite's own checkpoint copies 40 MB of log at a time, and the event loop would stand still for that long.
    if (!this.database.isPostgres && (position + 1) % CHUNKS_PER_CHECKPOINT === 0)
      await sql`pragma wal_checkpoint(passive)`.execute(this.db);
    if (position > 0) await giveWay(this.database, performance.now() - began);
  }

  async read(content: string, position: number): Promise<Uint8Array | undefined> {
    // SQLite answers without a turn of the event loop, so a reader's loop would keep everything else waiting.
    await setImmediate();
    const row = await this.db
      .selectFrom('braid_file_chunks')
      .select('bytes')
      .where('content', '=', content)
      .where('position', '=', position)
      .executeTakeFirst();
    return row?.bytes;
  }

  /** Deletes a content, if it is loose and was last written before `writtenBefore`. */
  async discard(content: string, writtenBefore = Number.MAX_SAFE_INTEGER, signal?: AbortSignal): Promise<void> {
    const { numUpdatedRows } = await this.db
      .updateTable('braid_loose_contents')
      .set({ written_at: DISCARDED })
      .where('content', '=', content)
      .where('written_at', '<', writtenBefore)
      .executeTakeFirst();
    if (numUpdatedRows === 0n) return;
    const some = this.db.selectFrom('braid_file_chunks').select('position').where('content', '=', content);
    for (;;) {
      signal?.throwIfAborted();
      const began = performance.now();
      const { numDeletedRows } = await this.db
        .deleteFrom('braid_file_chunks')
        .where('content', '=', content)
        .where('position', 'in', some.limit(CHUNKS_PER_DELETE))
        .executeTakeFirst();
      if (numDeletedRows === 0n) break;
      await giveWay(this.database, performance.now() - began);
    }
    await this.db.deleteFrom('braid_loose_contents').where('content', '=', content).execute();
  }

  async discardAll(writtenBefore: number, signal?: AbortSignal): Promise<void> {
    const loose = this.db.selectFrom('braid_loose_contents').select('content').where('written_at', '<', writtenBefore);
    for (const { content } of await loose.execute()) await this.discard(content, writtenBefore, signal);
  }
}

import type { ExpressionBuilder, ExpressionWrapper, SqlBool } from 'kysely';
import { setImmediate } from 'node:timers/promises';
import type { Database, Db } from '../store/database.js';
import type { Tables } from '../store/tables.js';
import type { FileValue } from '../values/file.js';
import { ContentStore, DISCARDED, saveAbandoned } from './contents.js';
import { FileHolds } from './holds.js';

const FILES_AT_ONCE = 500;

export interface StoredFile {
  file: FileValue;
  content: string;
}

const isUnheld = (file: ExpressionBuilder<Tables, 'braid_files'>): ExpressionWrapper<Tables, 'braid_files', SqlBool> =>
  file.not(file.exists(file.selectFrom('braid_file_holds').select('file').whereRef('file', '=', 'braid_files.id')));

/** Which files exist, and which content each one owns. */
export class FileStore {
  readonly contents: ContentStore;
  readonly holds: FileHolds;
  private readonly db: Db;

  constructor(private readonly database: Database) {
    this.db = database.db;
    this.contents = new ContentStore(database);
    this.holds = new FileHolds(database);
  }

  /**
   * Makes a loose content the file's own, and holds the file for `tree`. Resolves to false if the file already has
   * another content. Safe to repeat.
   */
  add({ file, content }: StoredFile, tree: string): Promise<boolean> {
    return this.db.transaction().execute(async (trx) => {
      const loose = await this.database
        .lock(trx.selectFrom('braid_loose_contents').select('written_at').where('content', '=', content))
        .executeTakeFirst();
      const isWhole = loose !== undefined && loose.written_at !== DISCARDED;
      const owned = await (
        isWhole
          ? trx
              .insertInto('braid_files')
              .values({ id: file.id, content, value: JSON.stringify(file) })
              // The update changes nothing, but locks the file against the sweep.
              .onConflict((clash) => clash.column('id').doUpdateSet({ value: JSON.stringify(file) }))
              .returning('content')
          : trx.selectFrom('braid_files').select('content').where('id', '=', file.id)
      ).executeTakeFirst();
      const held = await this.holds.renew(trx, tree, file.id);
      if (!held.has(file.id)) throw saveAbandoned();
      if (owned?.content !== content) return false;
      await trx.deleteFrom('braid_loose_contents').where('content', '=', content).execute();
      return true;
    });
  }

  async find(id: string): Promise<StoredFile | undefined> {
    const row = await this.db
      .selectFrom('braid_files')
      .select(['value', 'content'])
      .where('id', '=', id)
      .executeTakeFirst();
    return row && { file: JSON.parse(row.value) as FileValue, content: row.content };
  }

  /** Goes through all files a page at a time, and gives the ids of those that no tree holds. */
  async *unheld(): AsyncGenerator<string[]> {
    const files = this.db.selectFrom('braid_files').select((file) => ['id', isUnheld(file).as('is_unheld')]);
    for (let after: string | undefined = ''; after !== undefined; await setImmediate()) {
      const page: { id: string; is_unheld: SqlBool }[] = await files
        .where('id', '>', after)
        .orderBy('id')
        .limit(FILES_AT_ONCE)
        .execute();
      yield page.filter(({ is_unheld }) => is_unheld).map(({ id }) => id);
      after = page.at(-1)?.id;
    }
  }

  /** Deletes those of the files that still have no hold, and leaves their contents for `discardAll`. */
  async remove(ids: string[]): Promise<number> {
    if (ids.length === 0) return 0;
    return this.db.transaction().execute(async (trx) => {
      const wanted = trx.selectFrom('braid_files').select('id').where('id', 'in', ids);
      // A locked file is getting a hold. The delete is a statement of its own, so that it sees the newest holds.
      const locked = await (this.database.isPostgres ? wanted.forUpdate().skipLocked() : wanted).execute();
      if (locked.length === 0) return 0;
      const free = locked.map(({ id }) => id);
      const gone = await trx
        .deleteFrom('braid_files')
        .where('id', 'in', free)
        .where(isUnheld)
        .returning('content')
        .execute();
      const loose = gone.map(({ content }) => ({ content, written_at: DISCARDED }));
      if (loose.length > 0) await trx.insertInto('braid_loose_contents').values(loose).execute();
      return gone.length;
    });
  }
}

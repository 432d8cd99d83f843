import type { Database, Db } from '../store/database.js';
import type { FileValue } from '../values/file.js';
import { ContentStore, DISCARDED, saveAbandoned } from './contents.js';

export interface StoredFile {
  file: FileValue;
  content: string;
}

/** Which files exist, and which content each one owns. */
export class FileStore {
  readonly contents: ContentStore;
  private readonly db: Db;

  constructor(database: Database) {
    this.db = database.db;
    this.contents = new ContentStore(database);
  }

  /** Makes a loose content the file's own. Resolves to false if the file already has another. Safe to repeat. */
  add({ file, content }: StoredFile): Promise<boolean> {
    return this.db.transaction().execute(async (trx) => {
      const used_at = Date.now();
      const loose = await trx
        .updateTable('braid_loose_contents')
        .set({ written_at: used_at })
        .where('content', '=', content)
        .where('written_at', '!=', DISCARDED)
        .executeTakeFirst();
      if (loose.numUpdatedRows === 0n) {
        const added = trx.selectFrom('braid_files').select('id').where('id', '=', file.id);
        if (await added.executeTakeFirst()) return true;
        throw saveAbandoned();
      }
      const owned = await trx
        .insertInto('braid_files')
        .values({ id: file.id, content, used_at, value: JSON.stringify(file) })
        .onConflict((clash) => clash.column('id').doUpdateSet({ used_at }))
        .returning('content')
        .executeTakeFirstOrThrow();
      if (owned.content !== content) return false;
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
}

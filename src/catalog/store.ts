import type { Kysely, Selectable } from 'kysely';

/**
 * The newest version of each registered workflow. A run carries the versions that it pinned.
 * The text is kept, not the checked form, so that each process checks it against its own nodes.
 */
export interface WorkflowTables {
  workflows: {
    /** A folder's file is known by its path, and any other workflow by its id. */
    key: string;
    origin: 'folder' | 'api';
    id: string;
    name: string;
    path: string | null;
    /** `null` for a file that has problems. */
    version: string | null;
    /** This and `source` are JSON strings, since Postgres cannot hold a NUL character. */
    description: string;
    source: string;
    /** Changes whenever the source, the path or the id does. */
    digest: string;
    updated_at: number;
  };
}

export interface WorkflowRow {
  origin: 'folder' | 'api';
  id: string;
  name: string;
  path: string | null;
  version: string | null;
  description: string | null;
  digest: string;
  updatedAt: number;
}

const HEAD = ['origin', 'id', 'name', 'path', 'version', 'description', 'digest', 'updated_at'] as const;

function toRow(stored: Pick<Selectable<WorkflowTables['workflows']>, (typeof HEAD)[number]>): WorkflowRow {
  const { description, updated_at: updatedAt, ...rest } = stored;
  return { ...rest, description: JSON.parse(description) as string | null, updatedAt };
}

function keyOf({ origin, id, path }: Pick<WorkflowRow, 'origin' | 'id' | 'path'>): string {
  return `${origin}:${origin === 'folder' ? path : id}`;
}

export class WorkflowStore {
  constructor(private readonly db: Kysely<WorkflowTables>) {}

  async save(row: WorkflowRow, source: string): Promise<void> {
    const { updatedAt, description, ...rest } = row;
    const values = {
      ...rest,
      description: JSON.stringify(description),
      source: JSON.stringify(source),
      updated_at: updatedAt,
    };
    await this.db
      .insertInto('workflows')
      .values({ key: keyOf(row), ...values })
      .onConflict((conflict) => conflict.column('key').doUpdateSet(values))
      .execute();
  }

  async find(column: 'id' | 'name' | 'path' | 'origin', value: string): Promise<WorkflowRow[]> {
    if (value.includes('\0')) return [];
    return (await this.db.selectFrom('workflows').select(HEAD).where(column, '=', value).execute()).map(toRow);
  }

  /** The row as it is now, with its text. */
  async read(row: WorkflowRow): Promise<(WorkflowRow & { source: string }) | undefined> {
    const query = this.db.selectFrom('workflows').select([...HEAD, 'source']);
    const found = await query.where('key', '=', keyOf(row)).executeTakeFirst();
    return found && { ...toRow(found), source: JSON.parse(found.source) as string };
  }

  /** By name. Of a file and a workflow from the API that share an id, only the newer is listed. */
  async list(limit: number, offset: number): Promise<{ items: WorkflowRow[]; total: number }> {
    const current = this.db.selectFrom('workflows').where((query) => {
      const newer = query
        .selectFrom('workflows as other')
        .select('other.key')
        .whereRef('other.id', '=', 'workflows.id')
        .whereRef('other.origin', '!=', 'workflows.origin')
        .whereRef('other.updated_at', '>', 'workflows.updated_at');
      return query.not(query.exists(newer));
    });
    const rows = await current.select(HEAD).orderBy('name').orderBy('key').limit(limit).offset(offset).execute();
    const { total } = await current.select(({ fn }) => fn.countAll().as('total')).executeTakeFirstOrThrow();
    return { items: rows.map(toRow), total: Number(total) };
  }

  async remove(row: Pick<WorkflowRow, 'origin' | 'id' | 'path'>): Promise<void> {
    await this.db.deleteFrom('workflows').where('key', '=', keyOf(row)).execute();
  }
}

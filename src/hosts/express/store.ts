import type { Versioned } from '../../engine/engines.js';
import { treeOf } from '../../engine/ids.js';
import type { Database, Db } from '../../store/database.js';
import type { GroupCommit } from '../../store/group-commit.js';

/** The right of one attempt at an express activity to write. A later attempt has a higher epoch. */
export interface Lease {
  id: string;
  /** The run whose workflow has the activity. */
  owner: string;
  epoch: number;
}

/** The epoch of a sealed lease. It is higher than any attempt's, so no attempt can take the lease. */
const SEALED = Number.MAX_SAFE_INTEGER;

/** The answer to one of an express run's requests. A journal's first entry has the run's engine. */
export interface JournalEntry extends Versioned {
  /** The number of the request that this entry answers, counted from 0. */
  request: number;
  /** What the request was for. Engine 1 did not write this field. */
  step?: string;
  at: number;
  value?: unknown;
}

interface Append {
  lease: Lease;
  runId: string;
  position: number;
  entry: JournalEntry;
}

/** Locks the leases, so that no later attempt can take a lease and read its journal before this transaction ends. */
export async function currentLeases({ lock }: Database, trx: Db, leases: Lease[]): Promise<(lease: Lease) => boolean> {
  const ids = [...new Set(leases.map(({ id }) => id))];
  const rows =
    ids.length === 0
      ? []
      : await lock(
          trx.selectFrom('braid_leases').select(['id', 'epoch']).where('id', 'in', ids).orderBy('id'),
        ).execute();
  const epochs = new Map(rows.map(({ id, epoch }) => [id, epoch]));
  return ({ id, epoch }) => epochs.get(id) === epoch;
}

async function takeLease(trx: Db, { id, owner, epoch }: Lease): Promise<boolean> {
  const { numInsertedOrUpdatedRows } = await trx
    .insertInto('braid_leases')
    .values({ id, tree: treeOf(id), owner, epoch })
    .onConflict((clash) => clash.column('id').doUpdateSet({ epoch }).where('braid_leases.epoch', '<=', epoch))
    .executeTakeFirstOrThrow();
  return Number(numInsertedOrUpdatedRows) > 0;
}

/** What express runs have done, in order. */
export class JournalStore {
  /** Resolves to false if a later attempt has the lease, or the lease is sealed. */
  readonly take: (lease: Lease) => Promise<boolean>;
  /** Resolves to false, and writes nothing, if the attempt has lost its lease. */
  readonly append: (append: Append) => Promise<boolean>;

  constructor(
    private readonly database: Database,
    commits: GroupCommit,
  ) {
    this.take = commits.writer(async (trx, leases: Lease[]) => {
      const taken = [];
      for (const lease of leases) taken.push(await takeLease(trx, lease));
      return taken;
    });
    this.append = commits.writer(async (trx, appends: Append[]) => {
      const isCurrent = await currentLeases(
        database,
        trx,
        appends.map(({ lease }) => lease),
      );
      const rows = appends
        .filter(({ lease }) => isCurrent(lease))
        .map(({ runId, position, entry }) => ({
          tree: treeOf(runId),
          run_id: runId,
          position,
          entry: JSON.stringify(entry),
        }));
      if (rows.length > 0)
        await trx
          .insertInto('braid_journal')
          .values(rows)
          .onConflict((clash) => clash.doNothing())
          .execute();
      return appends.map(({ lease }) => isCurrent(lease));
    });
  }

  /** Seals the leases of a run that has closed, so that its activities can write no more. */
  seal(owner: string): Promise<void> {
    return this.database.db.transaction().execute(async (trx) => {
      const own = trx
        .selectFrom('braid_leases')
        .select('id')
        .where('tree', '=', treeOf(owner))
        .where('owner', '=', owner);
      const held = await this.database.lock(own.where('epoch', '<', SEALED).orderBy('id')).execute();
      // Seal the run's own lease too, in case its activity has not taken that lease yet.
      for (const { id } of [...held, { id: owner }]) await takeLease(trx, { id, owner, epoch: SEALED });
    });
  }

  async read(runId: string): Promise<JournalEntry[]> {
    const rows = await this.database.db
      .selectFrom('braid_journal')
      .select('entry')
      .where('tree', '=', treeOf(runId))
      .where('run_id', '=', runId)
      .orderBy('position')
      .execute();
    return rows.map(({ entry }) => JSON.parse(entry) as JournalEntry);
  }
}

import type { Database } from './database.js';
import type { GroupCommit } from './group-commit.js';
import { storeUnavailable } from './outages.js';

/** Longer than the pause between two tries at a save. */
const DISK_FAULT_MEMORY_MS = 5000;

/** Returns a check that rejects unless the store can be written. Checks that come together share one write. */
export function writeCheck(database: Database, commits: GroupCommit): () => Promise<void> {
  const probe = commits.writer<void>(async (trx) => {
    const due_at = Date.now();
    await trx
      .insertInto('braid_cursors')
      .values({ name: 'health', position: '', due_at })
      .onConflict((clash) => clash.column('name').doUpdateSet({ due_at }))
      .execute();
  });
  return async () => {
    await probe().catch((error: unknown) => {
      throw storeUnavailable(error);
    });
    // The probe can fit in the pages that a full disk already has, so real writes are the better evidence.
    const fault = database.lastDiskFault();
    if (fault && Date.now() - fault.at < DISK_FAULT_MEMORY_MS) throw storeUnavailable(fault.error);
  };
}

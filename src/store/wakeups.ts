// A wake-up carries nothing: it only makes a task look in the store. So one is enough until the task has looked, and
// Temporal's limit on a run's signals is out of reach. Callers of both functions hold a lock on what `name` stands for.
import { treeOf } from '../engine/ids.js';
import type { Db } from './database.js';
import type { Send } from './outbox.js';

/** `name` is the id of a wait or a batch, and `waiter` the Temporal workflow that runs its task. */
export async function wake(trx: Db, send: Send, waiter: string, name: string): Promise<void> {
  const { numInsertedOrUpdatedRows } = await trx
    .insertInto('braid_wakeups')
    .values({ name, tree: treeOf(name) })
    .onConflict((clash) => clash.doNothing())
    .executeTakeFirstOrThrow();
  if (Number(numInsertedOrUpdatedRows) > 0) send({ kind: 'wake', target: waiter, subject: name });
}

export async function markLooked(trx: Db, name: string): Promise<void> {
  await trx.deleteFrom('braid_wakeups').where('name', '=', name).execute();
}

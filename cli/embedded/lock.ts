import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';

export interface Lock {
  release(): void;
}

// A database that is garbage collected closes, which would drop its lock.
const held = new Set<Database.Database>();

/**
 * Takes a lock that the operating system drops when this process ends, however it ends, so none is ever stale.
 * Node has no file locks of its own; an open SQLite transaction is one.
 */
export function tryLock(path: string): Lock | undefined {
  const file = new Database(path, { timeout: 0 });
  try {
    file.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE');
  } catch (error) {
    file.close();
    if (error instanceof Database.SqliteError && error.code.startsWith('SQLITE_BUSY')) return undefined;
    throw error;
  }
  held.add(file);
  return {
    release: () => {
      held.delete(file);
      file.close();
    },
  };
}

export async function waitForLock(path: string): Promise<Lock> {
  for (;;) {
    const lock = tryLock(path);
    if (lock) return lock;
    await sleep(100);
  }
}

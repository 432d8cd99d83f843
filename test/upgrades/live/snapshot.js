// Copies what a killed server left behind.
import Sqlite from 'better-sqlite3';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { query } from '../../support/postgres.js';

/**
 * The only edit to the recorded data. Braid forgets the key of a schedule request after 90 days, and no setting changes
 * that, so the request is dated to the year 2100.
 */
const KEEP_SCHEDULE_KEYS = `update braid_idempotency set keep_until = ${Date.UTC(2100, 0)} where keep_until > 0`;

/** Commands that only psql knows, and a setting that Postgres before 17 refuses. */
const NOT_PORTABLE = /^(\\(un)?restrict |SET transaction_timeout ).*\n/gm;

/** The file's pages as they are, with its write-ahead log applied. */
function copyOfSqlite(path, prepare) {
  const database = new Sqlite(path, { fileMustExist: true });
  prepare(database);
  const bytes = database.serialize();
  database.close();
  return bytes;
}

/** The API does not show crews or handed-over tasks, so a change of their thresholds could drop them unnoticed. */
function checkOpenWorkflows(temporal) {
  const open = temporal.prepare('select workflow_type_name from executions_visibility where status = 1').pluck().all();
  const missing = ['braidCrew', 'braidTask', 'braidExecution'].filter((type) => !open.includes(type));
  if (missing.length > 0) throw new Error(`Temporal has no open ${missing.join(' or ')}.`);
}

export const temporalFiles = (home) => ({ 'temporal.db': copyOfSqlite(join(home, 'temporal.db'), checkOpenWorkflows) });

export const sqliteFiles = (home) => ({
  'braid.db': copyOfSqlite(join(home, 'braid.db'), (store) => store.exec(KEEP_SCHEDULE_KEYS)),
});

export async function postgresFiles({ url, bin }) {
  await query(url, KEEP_SCHEDULE_KEYS);
  const args = ['--inserts', '--no-owner', '--no-privileges', url];
  const dump = execFileSync(join(bin, 'pg_dump'), args, { encoding: 'utf8', maxBuffer: Infinity });
  return { 'braid.sql': Buffer.from(dump.replace(NOT_PORTABLE, '')) };
}

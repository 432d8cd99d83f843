import type BetterSqlite from 'better-sqlite3';
import {
  Kysely,
  PostgresDialect,
  PostgresQueryCompiler,
  SqliteDialect,
  SqliteDriver,
  CompiledQuery,
  type DatabaseConnection,
  type Dialect,
  type SelectQueryBuilder,
  type SqliteDialectConfig,
} from 'kysely';
import { LRUCache } from 'lru-cache';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from 'pg';
import type { Log } from '../engine/effect.js';
import type { Tables } from './tables.js';

/** No statement may take longer, except in a long transaction. The pool closes idle connections sooner. */
const SILENCE_LIMIT_MS = 60_000;

const BUSY_LIMIT_MS = 30_000;

export type Db = Kysely<Tables>;

export interface Database {
  db: Db;
  isPostgres: boolean;
  /** A transaction whose statements have no time limit, for a migration. */
  longTransaction: (work: (trx: Db) => Promise<void>) => Promise<void>;
  /** Locks the selected rows until the transaction ends. A SQLite transaction already holds the one write lock. */
  lock: <Schema, Table extends keyof Schema, Row>(
    query: SelectQueryBuilder<Schema, Table, Row>,
  ) => SelectQueryBuilder<Schema, Table, Row>;
}

interface Silence {
  limitMs: number;
  isExpected: boolean;
}

/** SQLite does not wait for this lock. When several processes open a new file together, it refuses some of them. */
async function switchToWal(database: BetterSqlite.Database): Promise<void> {
  for (const deadline = Date.now() + BUSY_LIMIT_MS; ; await sleep(10)) {
    try {
      database.pragma('journal_mode = WAL');
      return;
    } catch (error) {
      if (!(error as { code?: string }).code?.startsWith('SQLITE_BUSY') || Date.now() > deadline) throw error;
    }
  }
}

async function sqliteDialect(file: string): Promise<Dialect> {
  const { default: Sqlite } = await import('better-sqlite3');
  const database = new Sqlite(file, { timeout: BUSY_LIMIT_MS });
  await switchToWal(database);
  // Each commit reaches the disk: a step that was recorded must outlast a power cut.
  database.pragma('synchronous = FULL');
  // A page that is written again and again is copied to the main file only once for every 40 MB of log.
  database.pragma('wal_autocheckpoint = 10000');
  const statements = new LRUCache<string, ReturnType<typeof database.prepare<unknown[]>>>({
    max: 500,
    memoMethod: (sql) => database.prepare(sql),
  });
  const config: SqliteDialectConfig = {
    database: { prepare: (sql) => statements.memo(sql), close: () => database.close() },
  };

  class WritersQueue extends SqliteDriver {
    // A deferred transaction fails at once, with no wait, when another process has written since it first read.
    override async beginTransaction(connection: DatabaseConnection): Promise<void> {
      await connection.executeQuery(CompiledQuery.raw('begin immediate'));
    }
  }
  return Object.assign(new SqliteDialect(config), { createDriver: () => new WritersQueue(config) });
}

async function postgresDialect(connectionString: string, silence: Silence, log?: Log): Promise<Dialect> {
  const { Pool } = await import('pg');
  const pool = new Pool({
    connectionString,
    connectionTimeoutMillis: 5000,
    keepAlive: true,
    // A process that freezes inside a transaction must not hold its locks against its successor.
    idle_in_transaction_session_timeout: 30_000,
  });
  // With no listener, a connection that the server drops would end the process. The query that used it fails anyway.
  pool.on('error', (error) => log?.warn({ error: error.message }, 'Lost an idle connection to Postgres'));
  pool.on('connect', (client) => {
    client.on('error', () => undefined);
    // Not pg's `query_timeout`: that returns the connection to the pool with its transaction still open.
    const socket = (client as Client).connection.stream as Socket;
    socket.setTimeout(silence.limitMs).on('timeout', () => {
      if (!silence.isExpected) socket.destroy(new Error('Connection terminated: Postgres fell silent'));
    });
  });

  class WithoutNul extends PostgresQueryCompiler {
    // Postgres refuses NUL in text, and a write that can never succeed would leave its run stuck. JSON has none.
    protected override addParameter(value: unknown): void {
      super.addParameter(typeof value === 'string' ? value.replaceAll('\0', '\uFFFD') : value);
    }
  }
  return Object.assign(new PostgresDialect({ pool }), { createQueryCompiler: () => new WithoutNul() });
}

/** `location` is a `postgres://` URL, or the path of a SQLite file. */
export async function openDatabase(location: string, log?: Log, silenceLimitMs = SILENCE_LIMIT_MS): Promise<Database> {
  const isPostgres = /^postgres(ql)?:\/\//.test(location);
  const silence = { limitMs: silenceLimitMs, isExpected: false };
  const dialect = await (isPostgres ? postgresDialect(location, silence, log) : sqliteDialect(location));
  const db = new Kysely<Tables>({ dialect });
  return {
    db,
    isPostgres,
    lock: (query) => (isPostgres ? query.forUpdate() : query),
    longTransaction(work) {
      silence.isExpected = true;
      return db
        .transaction()
        .execute(work)
        .finally(() => (silence.isExpected = false));
    },
  };
}

/** Both databases limit the parameters of one statement. */
export function* chunksOf<Row>(rows: readonly Row[], size = 1000): Generator<Row[]> {
  for (let start = 0; start < rows.length; start += size) yield rows.slice(start, start + size);
}

import { sql, type Kysely } from 'kysely';
import { createScheduleTables } from '../../schedules/store/tables.js';
import { createWorkflowTables } from '../../catalog/store.js';

// Large columns come last, since SQLite reads a row from its start.
const statements = (binary: string): string => `
  create table runs (
    id text primary key, tree text not null, origin text not null, generation integer not null, retry_of text,
    parent_id text, step text, workflow_id text not null, workflow_name text not null, workflow_version text not null,
    program text not null, inline integer not null, status text not null, conversation_id text, session_id text,
    started_at double precision not null, completed_at double precision,
    error text, request text not null, input text not null, output text, record text
  );
  create unique index runs_by_origin on runs (origin, generation);
  create index runs_by_parent on runs (parent_id, started_at, id);
  create index runs_by_tree on runs (tree);
  create index runs_by_conversation on runs (conversation_id) where conversation_id is not null;
  create index runs_by_session on runs (session_id) where session_id is not null;

  create table programs (tree text not null, root text not null, body text not null, primary key (tree, root));
  create table large_values (
    tree text not null, hash text not null, saved_at double precision not null, bytes ${binary} not null,
    primary key (tree, hash)
  );

  create table batches (
    id text primary key, tree text not null, run_id text not null, task text not null, origin text not null,
    generation integer not null, undone integer not null, target text not null, waiter text not null,
    opened_at double precision not null, closed integer not null, progress text not null
  );
  create unique index batches_by_origin on batches (origin, generation);
  create index batches_by_run on batches (run_id);
  create index batches_by_tree on batches (tree);
  create table batch_items (
    batch text not null, position integer not null, origin text, reuses integer, item text not null,
    primary key (batch, position)
  );
  create table batch_results (
    batch text not null, position integer not null, status text not null, succeeded integer not null,
    incomplete integer not null, outputs text not null,
    primary key (batch, position)
  );
  create index batch_failures on batch_results (batch, position) where succeeded = 0;

  create table waits (
    id text primary key, tree text not null, run_id text not null, task text not null, waiter text not null, event text,
    opened_at double precision not null, closed_at double precision, answer text, message text, details text not null
  );
  create index waits_by_run on waits (run_id);
  create index waits_by_tree on waits (tree);
  create index open_waits on waits (opened_at, id) where closed_at is null;
  create table events (
    id text primary key, tree text not null, run_id text not null, channel text not null,
    sent_at double precision not null, taken integer not null, payload text not null
  );
  create index events_by_run on events (run_id, taken, sent_at);
  create index events_by_tree on events (tree);

  create table leases (id text primary key, tree text not null, owner text not null, epoch double precision not null);
  create index leases_by_tree on leases (tree, owner);
  create table journal (
    tree text not null, run_id text not null, position integer not null, entry text not null,
    primary key (tree, run_id, position)
  );

  create table spend (
    tree text not null, budget text not null, id text not null, usd double precision not null,
    primary key (tree, budget, id)
  );
  create table idempotency (
    key text primary key, body text not null, token text not null, claimed_at double precision not null, result text
  );
  create index idempotency_by_age on idempotency (claimed_at);
  create table expired_trees (tree text primary key)`;

export async function firstFormat(db: Kysely<unknown>, isPostgres: boolean): Promise<void> {
  for (const statement of statements(isPostgres ? 'bytea' : 'blob').split(';')) await sql.raw(statement).execute(db);
  await createWorkflowTables(db);
  await createScheduleTables(db);
}

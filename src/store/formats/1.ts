// Released with 0.1.0, so never edited.
import { sql, type Kysely } from 'kysely';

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
  create table expired_trees (tree text primary key);

  create table workflows (
    key text primary key, origin text not null, id text not null, name text not null, description text not null,
    digest text not null, path text, version text, updated_at double precision not null, source text not null
  );
  create index workflows_by_id on workflows (id);
  create index workflows_by_name on workflows (name);
  create index workflows_by_path on workflows (path);

  create table schedules (
    id integer, revision integer, synced_revision integer, retry_count integer,
    uid text, state text, workflow_id text, temporal_id text, zone_rules text, error text, settings text,
    served_until double precision, created_at double precision, updated_at double precision,
    last_run_at double precision, completed_at double precision,
    constraint schedules_id primary key (id), constraint schedules_uid unique (uid)
  );
  create index schedules_by_state_id on schedules (state, id);
  create index schedules_by_workflow_id_id on schedules (workflow_id, id);
  create table schedule_executions (
    id double precision, scheduled_at double precision, scheduled_until double precision,
    cancel_requested_at double precision, checked_at double precision, started_at double precision,
    completed_at double precision, schedule_id integer, retry_count integer,
    lane text, state text, cause text, reason text, first_run_id text, run_id text, error text, result text,
    constraint schedule_executions_id primary key (id)
  );
  create index schedule_executions_by_schedule_id_scheduled_at_id on schedule_executions (schedule_id, scheduled_at, id);
  create index schedule_executions_by_schedule_id_state on schedule_executions (schedule_id, state);
  create index schedule_executions_by_state_lane_scheduled_at on schedule_executions (state, lane, scheduled_at);
  create table schedule_requests (
    request_key text, fingerprint text, response text, created_at double precision,
    constraint schedule_requests_key primary key (request_key)
  );
  create index schedule_requests_by_created_at on schedule_requests (created_at);
  create table schedule_counters (schedule double precision, execution double precision);
  insert into schedule_counters values (0, 0)`;

export async function firstFormat(db: Kysely<unknown>, isPostgres: boolean): Promise<void> {
  for (const statement of statements(isPostgres ? 'bytea' : 'blob').split(';')) await sql.raw(statement).execute(db);
}

import { sql, type CreateTableBuilder, type Kysely } from 'kysely';
import type { Execution, Schedule } from '../record.js';

/** Text that users wrote is kept as JSON, since Postgres takes no NUL character. */
export type ScheduleRow = Omit<Schedule, 'settings' | 'error'> & {
  settings: string;
  error: string;
  workflowId: string | null;
};
export type ExecutionRow = Omit<Execution, 'error'> & { error: string; result: string | null };

/** As the queries see them: names are in snake case in the database. */
export interface ScheduleTables {
  schedules: ScheduleRow;
  scheduleExecutions: ExecutionRow;
  scheduleRequests: { requestKey: string; fingerprint: string; response: string; createdAt: number };
  scheduleCounters: { schedule: number; execution: number };
}

type Columns = Partial<Record<'text' | 'integer' | 'double precision', string[]>>;

function withColumns(table: CreateTableBuilder<string>, columns: Columns): CreateTableBuilder<string, string> {
  let built: CreateTableBuilder<string, string> = table;
  for (const [type, names] of Object.entries(columns)) {
    for (const name of names) built = built.addColumn(name, type as keyof Columns);
  }
  return built;
}

export async function createScheduleTables(db: Kysely<unknown>): Promise<void> {
  const { schema } = db;
  await withColumns(schema.createTable('schedules'), {
    integer: ['id', 'revision', 'synced_revision', 'retry_count'],
    text: ['uid', 'state', 'workflow_id', 'temporal_id', 'zone_rules', 'error', 'settings'],
    'double precision': ['served_until', 'created_at', 'updated_at', 'last_run_at', 'completed_at'],
  })
    .addPrimaryKeyConstraint('schedules_id', ['id'])
    .addUniqueConstraint('schedules_uid', ['uid'])
    .execute();
  await withColumns(schema.createTable('schedule_executions'), {
    'double precision': [
      'id',
      'scheduled_at',
      'scheduled_until',
      'cancel_requested_at',
      'checked_at',
      'started_at',
      'completed_at',
    ],
    integer: ['schedule_id', 'retry_count'],
    text: ['lane', 'state', 'cause', 'reason', 'first_run_id', 'run_id', 'error', 'result'],
  })
    .addPrimaryKeyConstraint('schedule_executions_id', ['id'])
    .execute();
  await withColumns(schema.createTable('schedule_requests'), {
    text: ['request_key', 'fingerprint', 'response'],
    'double precision': ['created_at'],
  })
    .addPrimaryKeyConstraint('schedule_requests_key', ['request_key'])
    .execute();
  await withColumns(schema.createTable('schedule_counters'), {
    'double precision': ['schedule', 'execution'],
  }).execute();
  await sql`insert into schedule_counters values (0, 0)`.execute(db);

  const indexes: [string, string[]][] = [
    ['schedules', ['state', 'id']],
    ['schedules', ['workflow_id', 'id']],
    ['schedule_executions', ['schedule_id', 'scheduled_at', 'id']],
    ['schedule_executions', ['schedule_id', 'state']],
    ['schedule_executions', ['state', 'lane', 'scheduled_at']],
    ['schedule_requests', ['created_at']],
  ];
  for (const [table, columns] of indexes) {
    await schema
      .createIndex(`${table}_by_${columns.join('_')}`)
      .on(table)
      .columns(columns)
      .execute();
  }
}

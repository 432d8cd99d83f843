import { CamelCasePlugin, type Kysely } from 'kysely';
import type { Json } from '../../values/json.js';
import type { ScheduleView } from '../contract.js';
import { isAgent, type Schedule } from '../record.js';
import { ExecutionStore } from './executions.js';
import type { ScheduleRow, ScheduleTables } from './tables.js';

const REQUESTS_KEPT_MS = 90 * 86_400_000;

export interface ScheduleFilter {
  status?: ScheduleView['status'];
  workflowId?: string;
}

function fromRow({ workflowId: _indexed, settings, error, ...row }: ScheduleRow): Schedule {
  return { ...row, settings: JSON.parse(settings) as Schedule['settings'], error: JSON.parse(error) as string | null };
}

function toColumns({ settings, error, ...plain }: Partial<Schedule>): Partial<ScheduleRow> {
  return {
    ...plain,
    ...(error !== undefined && { error: JSON.stringify(error) }),
    ...(settings && {
      settings: JSON.stringify(settings),
      workflowId: isAgent(settings.target) ? null : settings.target.workflowId,
    }),
  };
}

export class ScheduleStore {
  readonly executions: ExecutionStore;

  private constructor(private readonly db: Kysely<ScheduleTables>) {
    this.executions = new ExecutionStore(db);
  }

  static over<Tables>(db: Kysely<Tables>): ScheduleStore {
    return new ScheduleStore(db.withPlugin(new CamelCasePlugin()) as unknown as Kysely<ScheduleTables>);
  }

  /** One such transaction runs at a time, across all processes: each first writes the one row of counters. */
  locked<Result>(work: (store: ScheduleStore) => Promise<Result>): Promise<Result> {
    return this.db.transaction().execute(async (db) => {
      await db
        .updateTable('scheduleCounters')
        .set((row) => ({ schedule: row.ref('schedule') }))
        .execute();
      return work(new ScheduleStore(db));
    });
  }

  async add(fields: Omit<Schedule, 'id'>): Promise<Schedule> {
    const { schedule: id } = await this.db
      .updateTable('scheduleCounters')
      .set((row) => ({ schedule: row('schedule', '+', 1) }))
      .returning('schedule')
      .executeTakeFirstOrThrow();
    const schedule = { id, ...fields };
    await this.db
      .insertInto('schedules')
      .values(toColumns(schedule) as ScheduleRow)
      .execute();
    return schedule;
  }

  /** Changes the stored schedule and the given object alike. */
  async change(schedule: Schedule, changes: Partial<Schedule>): Promise<void> {
    await this.db.updateTable('schedules').set(toColumns(changes)).where('id', '=', schedule.id).execute();
    Object.assign(schedule, changes);
  }

  async find(by: { id: number } | { uid: string }): Promise<Schedule | undefined> {
    const row = await this.db
      .selectFrom('schedules')
      .selectAll()
      .where((where) => where.and(by))
      .executeTakeFirst();
    return row && fromRow(row);
  }

  async page(
    { status, workflowId }: ScheduleFilter,
    limit: number,
    offset: number,
  ): Promise<{ items: Schedule[]; total: number }> {
    let matching = this.db.selectFrom('schedules').where('state', '!=', 'deleted');
    if (workflowId !== undefined) matching = matching.where('workflowId', '=', workflowId);
    if (status === 'pending' || status === 'running') {
      const running = this.db.selectFrom('scheduleExecutions').select('scheduleId').where('state', '=', 'running');
      matching = matching.where('state', '=', 'active').where('id', status === 'running' ? 'in' : 'not in', running);
    } else if (status) matching = matching.where('state', '=', status);
    const [rows, counted] = await Promise.all([
      matching.selectAll().orderBy('id', 'desc').limit(limit).offset(offset).execute(),
      matching.select(({ fn }) => fn.countAll().as('total')).executeTakeFirstOrThrow(),
    ]);
    return { items: rows.map(fromRow), total: Number(counted.total) };
  }

  async *allActive(): AsyncGenerator<Schedule> {
    const active = this.db.selectFrom('schedules').selectAll().where('state', '=', 'active').orderBy('id').limit(200);
    for (let after: number | undefined = 0; after !== undefined;) {
      const rows: ScheduleRow[] = await active.where('id', '>', after).execute();
      yield* rows.map(fromRow);
      after = rows.at(-1)?.id;
    }
  }

  async remove({ id }: Schedule): Promise<void> {
    await this.db.deleteFrom('scheduleExecutions').where('scheduleId', '=', id).execute();
    await this.db.deleteFrom('schedules').where('id', '=', id).execute();
  }

  async findRequest(key: string): Promise<{ fingerprint: string; response: Json } | undefined> {
    const row = await this.db
      .selectFrom('scheduleRequests')
      .selectAll()
      .where('requestKey', '=', key)
      .executeTakeFirst();
    return row && { fingerprint: row.fingerprint, response: JSON.parse(row.response) as Json };
  }

  async saveRequest(key: string, fingerprint: string, response: unknown): Promise<void> {
    const createdAt = Date.now();
    await this.db
      .deleteFrom('scheduleRequests')
      .where('createdAt', '<', createdAt - REQUESTS_KEPT_MS)
      .execute();
    await this.db
      .insertInto('scheduleRequests')
      .values({ requestKey: key, fingerprint, response: JSON.stringify(response), createdAt })
      .execute();
  }
}

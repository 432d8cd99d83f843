import type { SelectQueryBuilder } from 'kysely';
import type { Json, JsonObject } from '../values/json.js';
import { treeOf } from '../engine/ids.js';
import type { Wait } from '../engine/services.js';
import type { Database, Db } from '../store/database.js';
import type { Tables, WaitRow } from '../store/tables.js';

/** An event goes to whichever task waits for its name, or, from a callback URL, to one task. */
export type Channel = { event: string } | { task: string };

const channelName = (channel: Channel): string =>
  'event' in channel ? `event ${channel.event}` : `task ${channel.task}`;

export type ApprovalRow = WaitRow & { workflow_name: string };

/** Approvals and event waits, and the events that no task has taken yet. */
export class WaitStore {
  private readonly db: Db;
  private lastSentAt = 0;

  constructor(private readonly database: Database) {
    this.db = database.db;
  }

  async poll(wait: Wait, { offered, givingUp }: { offered?: Json; givingUp: boolean }): Promise<JsonObject | null> {
    const { id, runId, task, waiter, event = null, message = null, details = null } = wait;
    const row = {
      id,
      tree: treeOf(id),
      run_id: runId,
      task,
      waiter,
      event,
      message,
      details: JSON.stringify(details),
      opened_at: Date.now(),
    };
    // Committed before the events are read. A sender does the reverse, so one of the two always sees the other.
    await this.db
      .insertInto('waits')
      .values(row)
      .onConflict((clash) => clash.doNothing())
      .execute();
    return this.settle(id, async (trx) => {
      const answer = offered ?? (event === null || givingUp ? undefined : await this.takeEvent(trx, wait, event));
      return answer ?? (givingUp ? null : undefined);
    });
  }

  /** Closes a wait with what `decide` gives, unless it is closed already, and returns the answer that stands. */
  settle(id: string, decide: (trx: Db) => Promise<Json | undefined> | Json): Promise<JsonObject | null> {
    return this.db.transaction().execute(async (trx) => {
      const row = await this.database
        .lock(trx.selectFrom('waits').select(['closed_at', 'answer']).where('id', '=', id))
        .executeTakeFirstOrThrow();
      if (row.closed_at !== null) return JSON.parse(row.answer ?? 'null') as JsonObject | null;
      const answer = await decide(trx);
      if (answer === undefined) return null;
      await trx
        .updateTable('waits')
        .set({ closed_at: Date.now(), answer: JSON.stringify(answer) })
        .where('id', '=', id)
        .execute();
      return answer as JsonObject | null;
    });
  }

  private async takeEvent(trx: Db, { runId, task }: Wait, event: string): Promise<Json | undefined> {
    const channels = [channelName({ event }), channelName({ task })];
    // The sender of an event that an earlier run never took will not send it again for the retry.
    const origin = trx.selectFrom('runs').select('origin').where('id', '=', runId);
    const related = await trx.selectFrom('runs').select('id').where('origin', '=', origin).execute();
    const waiting = trx
      .selectFrom('events')
      .select(['id', 'payload'])
      .where('run_id', 'in', [runId, ...related.map(({ id }) => id)])
      .where('taken', '=', 0)
      .where('channel', 'in', channels);
    const oldest = await this.database.lock(waiting.orderBy('sent_at').limit(1)).executeTakeFirst();
    if (!oldest) return undefined;
    await trx.updateTable('events').set({ taken: 1, payload: 'null' }).where('id', '=', oldest.id).execute();
    return { payload: JSON.parse(oldest.payload) as Json };
  }

  /** Keeps an event, once for each `id`, and returns the waits that must be woken to look for it. */
  async send(id: string, runId: string, channel: Channel, payload: Json): Promise<Pick<WaitRow, 'id' | 'waiter'>[]> {
    // Events sent in one millisecond keep their order.
    this.lastSentAt = Math.max(Date.now(), this.lastSentAt + 0.01);
    const row = {
      id,
      tree: treeOf(runId),
      run_id: runId,
      channel: channelName(channel),
      sent_at: this.lastSentAt,
      taken: 0,
      payload: JSON.stringify(payload),
    };
    await this.db
      .insertInto('events')
      .values(row)
      .onConflict((clash) => clash.doNothing())
      .execute();
    const open = this.db
      .selectFrom('waits')
      .select(['id', 'waiter'])
      .where('run_id', '=', runId)
      .where('closed_at', 'is', null);
    return ('event' in channel ? open.where('event', '=', channel.event) : open.where('task', '=', channel.task))
      .orderBy('opened_at')
      .execute();
  }

  /** The run that an event was kept for. */
  async recipientOf(eventId: string): Promise<string | undefined> {
    return (await this.db.selectFrom('events').select('run_id').where('id', '=', eventId).executeTakeFirst())?.run_id;
  }

  private approvals(): SelectQueryBuilder<Tables, 'waits' | 'runs', object> {
    return this.db.selectFrom('waits').innerJoin('runs', 'runs.id', 'waits.run_id').where('waits.event', 'is', null);
  }

  approval(id: string): Promise<ApprovalRow | undefined> {
    return this.approvals()
      .selectAll('waits')
      .select('runs.workflow_name')
      .where('waits.id', '=', id)
      .executeTakeFirst();
  }

  /** The newest approval of a task, open or not. */
  approvalOfTask(runId: string, task: string): Promise<ApprovalRow | undefined> {
    const ofTask = this.approvals().where('waits.run_id', '=', runId).where('waits.task', '=', task);
    return ofTask
      .selectAll('waits')
      .select('runs.workflow_name')
      .orderBy('waits.opened_at', 'desc')
      .limit(1)
      .executeTakeFirst();
  }

  /** Oldest first. `runId` of a run with no parent covers its descendants. */
  async openApprovals({
    runId,
    limit,
    offset,
  }: {
    runId?: string;
    limit: number;
    offset: number;
  }): Promise<{ items: ApprovalRow[]; total: number }> {
    let open = this.approvals().where('waits.closed_at', 'is', null).where('runs.status', '=', 'running');
    if (runId !== undefined) open = open.where(runId === treeOf(runId) ? 'waits.tree' : 'waits.run_id', '=', runId);
    const { total } = await open.select(this.db.fn.countAll().as('total')).executeTakeFirstOrThrow();
    const items = await open
      .selectAll('waits')
      .select('runs.workflow_name')
      .orderBy('waits.opened_at')
      .orderBy('waits.id')
      .limit(limit)
      .offset(offset)
      .execute();
    return { items, total: Number(total) };
  }
}

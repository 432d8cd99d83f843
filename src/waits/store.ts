import type { SelectQueryBuilder } from 'kysely';
import type { Json, JsonObject } from '../values/json.js';
import { treeOf } from '../engine/ids.js';
import type { Wait, WaitChange } from '../engine/services.js';
import type { FileHolds } from '../files/holds.js';
import type { Database, Db } from '../store/database.js';
import type { Send } from '../store/outbox.js';
import { markLooked, wake } from '../store/wakeups.js';
import type { Tables, WaitRow } from '../store/tables.js';

/** An event goes to whichever task waits for its name, or, from a callback URL, to one task. */
export type Channel = { event: string } | { task: string };

const channelName = (channel: Channel): string =>
  'event' in channel ? `event ${channel.event}` : `task ${channel.task}`;

export interface SentEvent {
  id: string;
  runId: string;
  channel: Channel;
  payload: Json;
}

export type ApprovalRow = WaitRow & { workflow_name: string; run_status: string };

const OF_RUN = ['braid_runs.workflow_name', 'braid_runs.status as run_status'] as const;

/** Approvals and event waits, and the events that no task has taken yet. */
export class WaitStore {
  private readonly db: Db;
  private lastSentAt = 0;

  constructor(
    private readonly database: Database,
    private readonly holds: FileHolds,
  ) {
    this.db = database.db;
  }

  /** `mask` takes out the secrets that the process which accepted the answer did not know. */
  poll(
    wait: Wait,
    { offered, givingUp, timedOut }: WaitChange,
    mask = (answer: Json): Json => answer,
  ): Promise<JsonObject | null> {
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
    return this.db.transaction().execute(async (trx) => {
      if (event !== null) await this.lockRun(trx, runId);
      await trx
        .insertInto('braid_waits')
        .values(row)
        .onConflict((clash) => clash.doNothing())
        .execute();
      const takesEvent = event !== null && (!givingUp || timedOut);
      const standing = await this.settle(trx, id, async () => {
        const answer = offered ?? (takesEvent ? await this.takeEvent(trx, wait, event) : undefined);
        return answer ? mask(answer) : givingUp ? null : undefined;
      });
      await markLooked(trx, id);
      return mask(standing) as JsonObject | null;
    });
  }

  /** Locks the run and returns its status. Senders and waits both lock, so one of them always sees the other. */
  async lockRun(trx: Db, runId: string): Promise<string | undefined> {
    const run = trx.selectFrom('braid_runs').select('status').where('id', '=', runId);
    return (await this.database.lock(run).executeTakeFirst())?.status;
  }

  /** Closes a wait with what `decide` gives, unless it is closed already, and returns the answer that stands. */
  async settle(trx: Db, id: string, decide: () => Promise<Json | undefined> | Json): Promise<JsonObject | null> {
    const row = await this.database
      .lock(trx.selectFrom('braid_waits').select(['closed_at', 'answer']).where('id', '=', id))
      .executeTakeFirstOrThrow();
    if (row.closed_at !== null) return JSON.parse(row.answer ?? 'null') as JsonObject | null;
    const answer = await decide();
    if (answer === undefined) return null;
    await this.holds.add(trx, [{ tree: treeOf(id), value: answer }]);
    await trx
      .updateTable('braid_waits')
      .set({ closed_at: Date.now(), answer: JSON.stringify(answer) })
      .where('id', '=', id)
      .execute();
    return answer as JsonObject | null;
  }

  private async takeEvent(trx: Db, { runId, task }: Wait, event: string): Promise<Json | undefined> {
    const channels = [channelName({ event }), channelName({ task })];
    // Take events from earlier runs of the origin too, since a sender will not send its event again for the retry.
    const origin = trx.selectFrom('braid_runs').select('origin').where('id', '=', runId);
    const related = await trx.selectFrom('braid_runs').select('id').where('origin', '=', origin).execute();
    const waiting = trx
      .selectFrom('braid_events')
      .select(['id', 'payload'])
      .where('run_id', 'in', [runId, ...related.map(({ id }) => id)])
      .where('taken', '=', 0)
      .where('channel', 'in', channels);
    const oldest = await this.database.lock(waiting.orderBy('sent_at').limit(1)).executeTakeFirst();
    if (!oldest) return undefined;
    await trx.updateTable('braid_events').set({ taken: 1, payload: 'null' }).where('id', '=', oldest.id).execute();
    return { payload: JSON.parse(oldest.payload) as Json };
  }

  /** Keeps an event, once for each `id`, and wakes the waits that may take it. The caller has locked the run. */
  async keep(trx: Db, send: Send, { id, runId, channel, payload }: SentEvent): Promise<void> {
    // The fraction keeps events that are sent in the same millisecond in order.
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
    await this.holds.add(trx, [{ tree: row.tree, value: row.payload }]);
    await trx
      .insertInto('braid_events')
      .values(row)
      .onConflict((clash) => clash.doNothing())
      .execute();
    const open = trx
      .selectFrom('braid_waits')
      .select(['id', 'waiter'])
      .where('run_id', '=', runId)
      .where('closed_at', 'is', null);
    const takers = 'event' in channel ? open.where('event', '=', channel.event) : open.where('task', '=', channel.task);
    for (const wait of await takers.orderBy('opened_at').execute()) await wake(trx, send, wait.waiter, wait.id);
  }

  /** The run that an event was kept for. */
  async recipientOf(trx: Db, eventId: string): Promise<string | undefined> {
    return (await trx.selectFrom('braid_events').select('run_id').where('id', '=', eventId).executeTakeFirst())?.run_id;
  }

  private approvals(db = this.db): SelectQueryBuilder<Tables, 'braid_waits' | 'braid_runs', object> {
    return db
      .selectFrom('braid_waits')
      .innerJoin('braid_runs', 'braid_runs.id', 'braid_waits.run_id')
      .where('braid_waits.event', 'is', null);
  }

  approval(id: string, db?: Db): Promise<ApprovalRow | undefined> {
    return this.approvals(db)
      .selectAll('braid_waits')
      .select(OF_RUN)
      .where('braid_waits.id', '=', id)
      .executeTakeFirst();
  }

  /** The newest approval of a task, open or not. */
  approvalOfTask(runId: string, task: string): Promise<ApprovalRow | undefined> {
    const ofTask = this.approvals().where('braid_waits.run_id', '=', runId).where('braid_waits.task', '=', task);
    return ofTask
      .selectAll('braid_waits')
      .select(OF_RUN)
      .orderBy('braid_waits.opened_at', 'desc')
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
    let open = this.approvals().where('braid_waits.closed_at', 'is', null).where('braid_runs.status', '=', 'running');
    if (runId !== undefined)
      open = open.where(runId === treeOf(runId) ? 'braid_waits.tree' : 'braid_waits.run_id', '=', runId);
    const { total } = await open.select(this.db.fn.countAll().as('total')).executeTakeFirstOrThrow();
    const items = await open
      .selectAll('braid_waits')
      .select(OF_RUN)
      .orderBy('braid_waits.opened_at')
      .orderBy('braid_waits.id')
      .limit(limit)
      .offset(offset)
      .execute();
    return { items, total: Number(total) };
  }
}

// A store belongs to one namespace and task queue. Anywhere else its open runs would look lost.
import type { Log } from '../engine/effect.js';
import { digest, treeOf } from '../engine/ids.js';
import { Cursors } from '../store/cursors.js';
import type { Database, Db } from '../store/database.js';
import type { Commit, Outbox } from '../store/outbox.js';
import type { Tables } from '../store/tables.js';
import { BraidError, type ErrorKind } from '../values/errors.js';
import type { TemporalLink } from './link.js';

type Place = Omit<Tables['braid_binding'], 'id'>;

/** Something that the store has open. `taskQueue` is absent if this Temporal does not have it. */
export interface Sighting {
  name: string;
  taskQueue?: string;
}

/** A feature that keeps things open in Temporal. A few of each are enough to show where the store belongs. */
export interface Tenant {
  openWorkflows(): Promise<string[]>;
  /** For what is not a workflow. */
  sightings?(): Promise<Sighting[]>;
  /** Whether the store has recorded the end of this workflow. */
  hasEnded?(workflowId: string): Promise<boolean>;
  beforeMove?(): Promise<void>;
  onMove?: Commit<void>;
}

const codeOf = ({ namespace_id, task_queue }: Place): string => digest(`${namespace_id}\n${task_queue}`).slice(0, 12);

const inWords = ({ namespace, namespace_id, task_queue }: Place): string =>
  `the namespace "${namespace}" (id ${namespace_id}) and the task queue "${task_queue}"`;

function mismatch(message: string, kind?: ErrorKind): BraidError {
  return new BraidError('STORE_MISMATCH', message, { kind });
}

export class Binding {
  /** Is aborted once a check finds that the store has moved. This process must then do no more work. */
  readonly displacement = new AbortController();
  private readonly own: Place;

  constructor(
    private readonly store: { database: Database; outbox: Outbox },
    private readonly temporal: TemporalLink,
    private readonly log: Log,
  ) {
    this.own = { namespace: temporal.namespace, namespace_id: temporal.namespaceId, task_queue: temporal.taskQueue };
  }

  get isCurrent(): boolean {
    return !this.displacement.signal.aborted;
  }

  /**
   * Binds a new store to this process's place, or rejects if the store belongs elsewhere. `moveTo` is the code that such
   * a refusal gives. A code names one place, so a setting that is left behind moves the store nowhere else.
   */
  async establish(tenants: Tenant[], moveTo?: string): Promise<void> {
    const stored = await this.stored();
    if (stored && codeOf(stored) === codeOf(this.own)) return;
    if (moveTo === codeOf(this.own)) return this.move(tenants, stored);
    if (!stored) {
      // Braid 0.1.0 did not note its place, so only what it left open can show it.
      const others = await Promise.all(tenants.map(async (tenant) => (await tenant.sightings?.()) ?? []));
      const open = [...(await this.sightWorkflows(tenants)), ...others.flat()];
      if (open[0] && !open.some(({ taskQueue }) => taskQueue === this.own.task_queue))
        throw this.refusal(`The store has ${open[0].name}, which was started elsewhere`);
      await this.save(this.store.database.db);
    }
    const owner = stored ?? (await this.stored());
    if (owner && codeOf(owner) !== codeOf(this.own))
      throw this.refusal(`The store belongs to ${inWords(owner)}`, owner);
  }

  private async sightWorkflows(
    tenants: Tenant[],
    namespace = this.own.namespace,
  ): Promise<(Sighting & { isRunning: boolean })[]> {
    const ids = await Promise.all(tenants.map((tenant) => tenant.openWorkflows()));
    return Promise.all(
      ids.flat().map(async (id) => {
        const found = await this.temporal.describeIn(namespace, id);
        return { name: `run ${treeOf(id)}`, taskQueue: found?.taskQueue, isRunning: found?.status.name === 'RUNNING' };
      }),
    );
  }

  private async move(tenants: Tenant[], from = this.own): Promise<void> {
    const { own, temporal } = this;
    const isLeft = ({ taskQueue }: Sighting): boolean =>
      from.namespace !== own.namespace || taskQueue !== own.task_queue;
    const stranded = (await this.sightWorkflows(tenants, from.namespace)).find((run) => run.isRunning && isLeft(run));
    if (stranded)
      throw mismatch(
        `The store cannot move while ${stranded.name} is open in the namespace "${from.namespace}", on the task queue "${stranded.taskQueue}". Let it end, or cancel it.`,
      );

    // A store that comes back finds the workflows that it gave up when it left. They must make no more calls.
    const query = `TaskQueue = ${JSON.stringify(own.task_queue)} AND ExecutionStatus = 'Running'`;
    for await (const { workflowId } of temporal.client.workflow.list({ query })) {
      for (const tenant of tenants)
        if (await tenant.hasEnded?.(workflowId))
          await temporal.terminate(workflowId, 'The store has recorded the end of this run.');
    }
    for (const tenant of tenants) await tenant.beforeMove?.();
    await this.store.outbox.commit(async (trx, send) => {
      await trx.deleteFrom('braid_binding').execute();
      await this.save(trx);
      await new Cursors(trx).clear();
      for (const tenant of tenants) await tenant.onMove?.(trx, send);
    });
    this.log.warn(
      { ...own },
      'The store has moved here. Open runs that this Temporal does not have now end as terminated',
    );
  }

  /** Rejects if the store has been moved away from this process's place. */
  async check(): Promise<void> {
    const stored = await this.stored();
    if (stored && codeOf(stored) !== codeOf(this.own))
      this.displacement.abort(
        mismatch(`The store has moved to ${inWords(stored)}. Start this process there.`, 'unavailable'),
      );
    this.displacement.signal.throwIfAborted();
  }

  /** Also rejects if another cluster now answers at Temporal's address. */
  async checkWithTemporal(): Promise<void> {
    await this.check();
    if ((await this.temporal.askNamespaceId()) === this.own.namespace_id) return;
    throw mismatch(
      `The namespace "${this.own.namespace}" is no longer the one that this process started on. Restart the process.`,
      'unavailable',
    );
  }

  private refusal(fact: string, owner?: Place): BraidError {
    const isNamesake = owner?.namespace === this.own.namespace && owner.namespace_id !== this.own.namespace_id;
    const sentences = [
      `${fact}, but this process has ${inWords(this.own)}.`,
      isNamesake
        ? "So this is another Temporal, or one that has lost its data (the data folder's temporal.db). Use the right one, or restore a backup."
        : 'Mend its Temporal settings.',
      `Or, to move the store, stop all other processes and start once with BRAID_MOVE_STORE_TO=${codeOf(this.own)} (in the library, moveStoreTo).`,
      'A move ends the open runs with no undo, and only express ones can then be retried.',
    ];
    return mismatch(sentences.join(' '));
  }

  private stored(): Promise<Place | undefined> {
    return this.store.database.db.selectFrom('braid_binding').selectAll().executeTakeFirst();
  }

  private async save(db: Db): Promise<void> {
    await db
      .insertInto('braid_binding')
      .values({ id: 1, ...this.own })
      .onConflict((clash) => clash.doNothing())
      .execute();
  }
}

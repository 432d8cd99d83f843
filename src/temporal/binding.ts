// A store belongs to one namespace and task queue. Anywhere else its open runs would look lost.
import { digest, treeOf } from '../engine/ids.js';
import { Cursors } from '../store/cursors.js';
import type { Database, Db } from '../store/database.js';
import type { Commit, Outbox } from '../store/outbox.js';
import type { Tables } from '../store/tables.js';
import { BraidError } from '../values/errors.js';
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
  beforeMove?(): Promise<void>;
  onMove?: Commit<void>;
}

const codeOf = ({ namespace_id, task_queue }: Place): string => digest(`${namespace_id}\n${task_queue}`).slice(0, 12);

const inWords = ({ namespace, namespace_id, task_queue }: Place): string =>
  `the namespace "${namespace}" (id ${namespace_id}) and the task queue "${task_queue}"`;

function mismatch(message: string): BraidError {
  return new BraidError('STORE_MISMATCH', message, { kind: 'unavailable' });
}

export class Binding {
  /** False if the last check found that the store has moved. This process must then tell Temporal nothing. */
  isCurrent = true;
  private readonly own: Place;

  constructor(
    private readonly store: { database: Database; outbox: Outbox },
    private readonly temporal: TemporalLink,
  ) {
    this.own = { namespace: temporal.namespace, namespace_id: temporal.namespaceId, task_queue: temporal.taskQueue };
  }

  /**
   * Binds a new store to this process's place, or rejects if the store belongs elsewhere. `moveTo` is the code that such
   * a refusal gives. A code names one place, so a setting that is left behind moves the store nowhere else.
   */
  async establish(tenants: Tenant[], moveTo?: string): Promise<void> {
    const stored = await this.stored();
    if (stored && codeOf(stored) === codeOf(this.own)) return;
    if (moveTo === codeOf(this.own)) return this.move(tenants);
    if (!stored) {
      // Braid 0.1.0 did not note its place, so only what it left open can show it.
      const others = await Promise.all(tenants.map(async (tenant) => (await tenant.sightings?.()) ?? []));
      const open = [...(await this.sightWorkflows(tenants)), ...others.flat()];
      if (open[0] && !open.some(({ taskQueue }) => taskQueue === this.own.task_queue))
        throw this.refusal(`The store has ${open[0].name}, which was started elsewhere`);
      await this.save(this.store.database.db);
    }
    await this.check();
  }

  private async sightWorkflows(tenants: Tenant[]): Promise<(Sighting & { isRunning: boolean })[]> {
    const ids = await Promise.all(tenants.map((tenant) => tenant.openWorkflows()));
    return Promise.all(
      ids.flat().map(async (id) => {
        const found = await this.temporal.describe(id);
        return { name: `run ${treeOf(id)}`, taskQueue: found?.taskQueue, isRunning: found?.status.name === 'RUNNING' };
      }),
    );
  }

  private async move(tenants: Tenant[]): Promise<void> {
    const open = await this.sightWorkflows(tenants);
    const stranded = open.find(({ isRunning, taskQueue }) => isRunning && taskQueue !== this.own.task_queue);
    if (stranded)
      throw mismatch(
        `The store cannot move while ${stranded.name} is open on the task queue "${stranded.taskQueue}". Let it end, or cancel it.`,
      );
    for (const tenant of tenants) await tenant.beforeMove?.();
    await this.store.outbox.commit(async (trx, send) => {
      await trx.deleteFrom('braid_binding').execute();
      await this.save(trx);
      await new Cursors(trx).clear();
      for (const tenant of tenants) await tenant.onMove?.(trx, send);
    });
  }

  /** Rejects if the store has been moved away from this process's place. */
  async check(): Promise<void> {
    const stored = await this.stored();
    this.isCurrent = !stored || codeOf(stored) === codeOf(this.own);
    if (stored && !this.isCurrent) throw this.refusal(`The store belongs to ${inWords(stored)}`);
  }

  /** Also rejects if another cluster now answers at Temporal's address. */
  async checkWithTemporal(): Promise<void> {
    await this.check();
    if ((await this.temporal.askNamespaceId()) !== this.own.namespace_id)
      throw mismatch(
        `The namespace "${this.own.namespace}" is no longer the one that this process started on. Restart the process.`,
      );
  }

  private refusal(fact: string): BraidError {
    const way = `Mend its Temporal settings. Or, to move the store there, stop all other processes and start once with BRAID_MOVE_STORE_TO=${codeOf(this.own)} (in the library, moveStoreTo). Open runs that Temporal does not have there then end as terminated.`;
    return mismatch(`${fact}, but this process has ${inWords(this.own)}. ${way}`);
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

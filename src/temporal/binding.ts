// A store belongs to one namespace and task queue. Anywhere else its open runs would look lost.
import { digest } from '../engine/ids.js';
import { Cursors } from '../store/cursors.js';
import type { Database, Db } from '../store/database.js';
import type { Commit, Outbox } from '../store/outbox.js';
import type { Tables } from '../store/tables.js';
import { BraidError } from '../values/errors.js';
import type { TemporalLink } from './link.js';

type Place = Omit<Tables['braid_binding'], 'id'>;

export interface BindingRules {
  /** The code that a refusal gives. It names one place, so a setting that is left behind moves nothing else. */
  moveTo?: string;
  /** Some of the newest runs that the store takes for open, and that have a Temporal workflow. */
  openRuns: () => Promise<string[]>;
  /** Asks for all that the new place must be told. */
  onMove: Commit<void>;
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

  /** Binds a new store to this process's place, or moves one there. Rejects if the store belongs elsewhere. */
  async establish({ moveTo, openRuns, onMove }: BindingRules): Promise<void> {
    const { own } = this;
    const stored = await this.stored();
    if (stored && codeOf(stored) === codeOf(own)) return;
    const open = await openRuns();
    const found = (await Promise.all(open.map((id) => this.temporal.describe(id)))).filter((run) => run !== undefined);

    if (moveTo === codeOf(own)) {
      const stranded = found.find(({ status, taskQueue }) => status.name === 'RUNNING' && taskQueue !== own.task_queue);
      if (stranded)
        throw mismatch(
          `The store cannot move while run ${stranded.workflowId} is open on the task queue "${stranded.taskQueue}". Let it end, or cancel it.`,
        );
      return this.store.outbox.commit(async (trx, send) => {
        await trx.deleteFrom('braid_binding').execute();
        await this.save(trx);
        await new Cursors(trx).clear();
        await onMove(trx, send);
      });
    }
    // Braid 0.1.0 did not note its place, so only its open runs can show it.
    if (!stored && open.length > 0 && !found.some(({ taskQueue }) => taskQueue === own.task_queue))
      throw this.refusal(`The store has open runs, such as ${open[0]}, that were started elsewhere`);
    await this.save(this.store.database.db);
    await this.check();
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

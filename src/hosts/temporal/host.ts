import {
  CancellationScope,
  getExternalWorkflowHandle,
  isCancellation,
  scheduleActivity,
  scheduleLocalActivity,
  setHandler,
  sleep,
  startChild,
  workflowInfo,
  type ActivityOptions,
  type ChildWorkflowOptions,
  type LocalActivityOptions,
} from '@temporalio/workflow';
import { messageOf } from '../../values/errors.js';
import type { Json } from '../../values/json.js';
import type { Program } from '../../definition/workflow.js';
import {
  ABORTED,
  nameOfAttempt,
  type CrewJob,
  type EffectCall,
  type History,
  type Host,
  type LaneJob,
  type Outcome,
  type TaskJob,
  type TaskJobResult,
} from '../../engine/host.js';
import { engineHas, engineRefusal, type Versioned } from '../../engine/engines.js';
import { activityId, crewId } from '../../engine/ids.js';
import { emptyRecord, TERMINATED, type RunRecord, type RunStart } from '../../engine/run.js';
import { relayServices, type LaneRequest, type Services } from '../../engine/services.js';
import { CANCELLED, Stop } from '../../engine/stop.js';
import { Commands, EVENTS } from './commands.js';
import type { NamedOptions } from './local-activity-ids.js';
import { Mailbox } from './mailbox.js';
import {
  detailsOf,
  EXPRESS_LANE,
  launchOf,
  plainSummary,
  wakeSignal,
  type Dispatch,
  type ExpressActivities,
} from '../../temporal/protocol.js';

/**
 * Temporal terminates a run at 51,200 events. Past these counts a task is handed over and costs the run 9 events, which
 * leaves room for all 2,000 tasks and their undos. Loops (`open`) move out sooner, as their length is unknown.
 */
const HISTORY_BUDGET = { closed: 14_000, open: 4000 };

/** Temporal repeats an activity only when its worker was lost. The interpreter makes all other attempts. */
const ACTIVITY: ActivityOptions = {
  startToCloseTimeout: '3650 days',
  heartbeatTimeout: '10s',
  cancellationType: 'WAIT_CANCELLATION_COMPLETED',
  retry: { initialInterval: '200ms', backoffCoefficient: 2, maximumInterval: '3s' },
};

/** A service call is repeated until the store answers. */
const SERVICE: LocalActivityOptions = {
  startToCloseTimeout: '5m',
  localRetryThreshold: '4s',
  retry: { initialInterval: '100ms', backoffCoefficient: 1.5, maximumInterval: '2m' },
};

/** Only lane requests get a summary, since they are most of the rows in a batch's timeline. */
function summaryOf(service: keyof Services, [request]: unknown[]): string | undefined {
  if (service !== 'advanceLane') return undefined;
  const { finished } = request as LaneRequest;
  return finished ? `save item #${finished.index}, take the next` : 'take an item';
}

const AWAITED_CHILD = { parentClosePolicy: 'REQUEST_CANCEL', cancellationType: 'WAIT_CANCELLATION_COMPLETED' } as const;

/** The host that runs the interpreter on Temporal's workflow API. */
export class TemporalHost implements Host, History {
  readonly address = workflowInfo().workflowId;
  readonly express = false;
  readonly history: History = this;
  readonly services: Services;
  /** Triggered when this Temporal workflow is cancelled. Nothing else is cancelled except through a `Stop`. */
  readonly stop = new Stop();
  changed?: () => void;
  private readonly commands = new Commands(new CancellationScope({ cancellable: false }));
  private readonly mailbox = new Mailbox();
  private readonly dispatch: Dispatch;
  private reserved = 0;
  private activities = 0;

  constructor({ engine }: Versioned) {
    this.dispatch = { engine, execution: workflowInfo().runId };
    const refusal = engineRefusal(this.dispatch);
    // A plain error fails only the workflow task, which Temporal then offers again.
    if (refusal) throw new Error(refusal);
    const root = CancellationScope.current();
    if (root.consideredCancelled) this.stop.trigger(CANCELLED);
    root.cancelRequested.catch(() => this.stop.trigger(CANCELLED));
    setHandler(wakeSignal, (name, value) => {
      this.commands.events += EVENTS.signal;
      this.mailbox.put(name, value);
    });
    this.services = relayServices((name, args, subject) =>
      this.commands.send('localActivity', undefined, () =>
        scheduleLocalActivity(name, args, {
          ...SERVICE,
          activityId: this.idOf(subject),
          summary: summaryOf(name, args),
        } as NamedOptions),
      ),
    );
  }

  /** Temporal compares an activity's id on replay, so a request that comes out of order stalls the run. */
  private idOf(step: string | undefined): string | undefined {
    if (step === undefined || !engineHas(this.dispatch, 'namedActivities')) return undefined;
    return activityId(++this.activities, step);
  }

  now(): number {
    return Date.now();
  }

  async sleep(ms: number, stop: Stop, summary: string): Promise<boolean> {
    if (stop.reason) return false;
    const timer = this.commands.send('timer', stop, () => sleep(Math.ceil(ms), { summary: plainSummary(summary) }));
    return timer.then(
      () => true,
      () => false,
    );
  }

  async effect({ taskQueue, ...call }: EffectCall, stop: Stop): Promise<Outcome> {
    const step = nameOfAttempt(call);
    const options = { ...ACTIVITY, activityId: this.idOf(step), summary: plainSummary(step), taskQueue };
    try {
      return await this.commands.send('activity', stop, () =>
        scheduleActivity<Outcome>(call.uses, [call, this.dispatch], options),
      );
    } catch (error) {
      const lost = stop.reason
        ? ABORTED
        : { error: { code: 'ACTIVITY_FAILED', message: messageOf((error as Error).cause ?? error) } };
      return detailsOf<Outcome>(error) ?? { ...lost, uncertain: true };
    }
  }

  /** Rejects as Temporal does. */
  private awaitChild<Result>(
    type: string,
    options: ChildWorkflowOptions & { args: unknown[] },
    stop: Stop,
  ): Promise<Result> {
    return this.commands.send('child', stop, async () => {
      const child = await startChild(type, { ...options, ...AWAITED_CHILD });
      // On a busy server a cancellation can arrive before the child starts, and Temporal drops it. So send it again.
      if (stop.reason) {
        const cancel = (): Promise<void> => getExternalWorkflowHandle(child.workflowId).cancel();
        this.commands.send('signal', undefined, cancel).catch(() => undefined);
      }
      return child.result() as Promise<Result>;
    });
  }

  async child(start: RunStart, stop: Stop): Promise<RunRecord> {
    const { id } = start.request;
    const { type, options } = launchOf(start);
    if (stop.reason) return emptyRecord(id, this.now(), CANCELLED.error);
    try {
      return await this.awaitChild(type, options, stop);
    } catch (error) {
      // Temporal returns no details from a cancelled or terminated run, so the record must be recovered.
      const record = detailsOf<RunRecord>(error) ?? (await this.services.recoverRecord(id));
      return record ?? emptyRecord(id, this.now(), isCancellation(error) ? CANCELLED.error : TERMINATED);
    }
  }

  async detach(start: RunStart): Promise<void> {
    const { type, options } = launchOf(start);
    await this.commands.send('child', undefined, () =>
      startChild(type, { ...options, parentClosePolicy: 'ABANDON', cancellationType: 'ABANDON' }),
    );
    // The caller is about to get the child's id, so list the child now, even if no worker has picked it up yet.
    if (!start.request.continues) await this.services.openRun(start.request, start.program);
  }

  woken(name: string, stop: Stop): Promise<Json | undefined> {
    return this.mailbox.take(name, stop);
  }

  reserve(events: number, open: boolean): (() => void) | undefined {
    const used = this.commands.events + this.reserved;
    const budget = open ? HISTORY_BUDGET.open : HISTORY_BUDGET.closed;
    // An empty history accepts any task. Otherwise a task could be handed over for ever.
    if (events > 0 && used > 0 && used + events > budget) return undefined;
    this.reserved += events;
    return () => void (this.reserved -= events);
  }

  get events(): number {
    return this.commands.events;
  }

  async handOver(job: TaskJob, program: Program, stop: Stop): Promise<TaskJobResult> {
    const options = { workflowId: job.id, args: [job, program], staticSummary: plainSummary(job.task.id) };
    try {
      return await this.awaitChild('braidTask', options, stop);
    } catch (error) {
      // A task that had begun returns its state when cancelled, so a cancellation here means that it never began.
      return isCancellation(error) ? { state: job.state, outcome: ABORTED } : { outcome: { error: TERMINATED } };
    }
  }

  async crew(job: CrewJob, program: Program, stop: Stop): Promise<void> {
    const options = {
      workflowId: crewId(job.batch, job.crew),
      args: [job, program],
      staticSummary: plainSummary(`${job.step}: some lanes of the batch`),
    };
    await this.awaitChild('braidCrew', options, stop).catch(() => undefined);
  }

  expressLane(job: LaneJob, program: Program, stop: Stop): Promise<void> {
    return this.runExpress(
      EXPRESS_LANE,
      job,
      program,
      stop,
      `${job.step}: a lane of the batch`,
      `lane ${job.lane} of ${job.batch}`,
    );
  }

  /** Calls an express activity until it has finished. After a cancellation, that includes running its undos. */
  async runExpress<Name extends keyof ExpressActivities>(
    name: Name,
    work: Parameters<ExpressActivities[Name]>[0],
    program: Program,
    stop: Stop,
    summary: string,
    step?: string,
  ): Promise<Awaited<ReturnType<ExpressActivities[Name]>>> {
    // Lanes are not dispatched eagerly, so that they can go to idle workers instead of this worker.
    const options = { ...ACTIVITY, summary: plainSummary(summary), allowEagerDispatch: name !== EXPRESS_LANE };
    const startedAt = this.now();
    for (let round = 0; ; round++) {
      const cancelled = stop.reason !== undefined;
      const args = [work, program, { ...this.dispatch, round, cancelled, startedAt }];
      try {
        return await this.commands.send('activity', cancelled ? undefined : stop, () =>
          scheduleActivity<Awaited<ReturnType<ExpressActivities[Name]>>>(name, args, {
            ...options,
            activityId: this.idOf(step),
          }),
        );
      } catch {
        // The next round resumes from the journal.
      }
    }
  }
}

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
 * Temporal terminates a run at 51,200 events. Past these counts a task costs the run a fixed 9 events,
 * which leaves room for all 2,000 tasks and their undos. Loops move out sooner, since they have no end in sight.
 */
const HISTORY_BUDGET = { closed: 14_000, open: 4000 };

/** Temporal repeats an activity only when its worker was lost. Other attempts are the interpreter's. */
const ACTIVITY: ActivityOptions = {
  startToCloseTimeout: '3650 days',
  heartbeatTimeout: '10s',
  cancellationType: 'WAIT_CANCELLATION_COMPLETED',
  retry: { initialInterval: '200ms', backoffCoefficient: 2, maximumInterval: '3s' },
};

/** Repeated until the store answers. */
const SERVICE: LocalActivityOptions = {
  startToCloseTimeout: '5m',
  localRetryThreshold: '4s',
  retry: { initialInterval: '100ms', backoffCoefficient: 1.5, maximumInterval: '2m' },
};

/** These are most of the rows in a batch's timeline. */
function summaryOf(service: keyof Services, [request]: unknown[]): string | undefined {
  if (service !== 'advanceLane') return undefined;
  const { finished } = request as LaneRequest;
  return finished ? `save item #${finished.index}, take the next` : 'take an item';
}

const AWAITED_CHILD = { parentClosePolicy: 'REQUEST_CANCEL', cancellationType: 'WAIT_CANCELLATION_COMPLETED' } as const;

/** The interpreter's world, made of Temporal's workflow API. */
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

  /** Temporal compares an activity's id on replay, so a request that is out of its place stops the run. */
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
      // On a busy server a cancellation can overtake the start. It then finds no workflow, and Temporal drops it.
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
      // Temporal carries no details out of a run that was cancelled or terminated.
      const record = detailsOf<RunRecord>(error) ?? (await this.services.recoverRecord(id));
      return record ?? emptyRecord(id, this.now(), isCancellation(error) ? CANCELLED.error : TERMINATED);
    }
  }

  async detach(start: RunStart): Promise<void> {
    const { type, options } = launchOf(start);
    await this.commands.send('child', undefined, () =>
      startChild(type, { ...options, parentClosePolicy: 'ABANDON', cancellationType: 'ABANDON' }),
    );
    // The caller is about to be given its id, which must be found even before a worker has picked it up.
    if (!start.request.continues) await this.services.openRun(start.request, start.program);
  }

  woken(name: string, stop: Stop): Promise<Json | undefined> {
    return this.mailbox.take(name, stop);
  }

  reserve(events: number, open: boolean): (() => void) | undefined {
    const used = this.commands.events + this.reserved;
    const budget = open ? HISTORY_BUDGET.open : HISTORY_BUDGET.closed;
    // An empty history takes anything, or a task could be handed over for ever.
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
      // Once it has begun, a cancelled task returns its state.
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

  /** Calls an express activity until it has finished, which after a cancellation takes its undos too. */
  async runExpress<Name extends keyof ExpressActivities>(
    name: Name,
    work: Parameters<ExpressActivities[Name]>[0],
    program: Program,
    stop: Stop,
    summary: string,
    step?: string,
  ): Promise<Awaited<ReturnType<ExpressActivities[Name]>>> {
    // A lane that this worker took for itself could not go to an idle one.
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
        // The next round takes up the journal where this one left it.
      }
    }
  }
}

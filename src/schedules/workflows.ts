// The Temporal workflows behind schedules. They run in the sandbox.
import {
  CancellationScope,
  condition,
  continueAsNew,
  proxyActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { RunRecord, RunStart } from '../engine/run.js';
import { Commands } from '../hosts/temporal/commands.js';
import { TemporalHost } from '../hosts/temporal/host.js';
import { callStore } from '../hosts/temporal/store-calls.js';
import { CANCELLED, changeSignal, type ScheduleActivities } from './protocol.js';
import type { Ending } from './record.js';

const ANNOUNCEMENT_KEPT_MS = 60_000;
const FIRST_BACKOFF_MS = 2000;
const LONGEST_BACKOFF_MS = 600_000;
const retry = { initialInterval: '200ms', backoffCoefficient: 2, maximumInterval: '10s' } as const;

const LEDGER = { startToCloseTimeout: '1m', localRetryThreshold: '4s', retry } as const;
const { syncSchedule } = proxyActivities<ScheduleActivities>({ startToCloseTimeout: '15s', retry });

function callLedger<Name extends keyof ScheduleActivities>(
  name: Name,
  ...args: Parameters<ScheduleActivities[Name]>
): ReturnType<ScheduleActivities[Name]> {
  return callStore(new Commands(), name, args, () => LEDGER) as ReturnType<ScheduleActivities[Name]>;
}

/** The workflow that a Temporal Schedule starts. It only reports the time: the store knows which times are due. */
export async function braidFiring(uid: string): Promise<void> {
  await callLedger('fireSchedule', uid, Date.now());
}

function endingOf({ status, error, output, tasks }: RunRecord): Ending {
  const taskStatuses = Object.fromEntries(Object.entries(tasks).map(([id, task]) => [id, task.status]));
  return { state: status === 'running' ? 'cancelled' : status, error, output, taskStatuses };
}

async function runWithRetries(host: TemporalHost, id: number, first: RunStart, maxRetries: number): Promise<Ending> {
  let runId = first.request.id;
  let record = await host.child(first, host.stop);
  for (let count = 1; count <= maxRetries && record.status === 'failed' && record.retryable; count++) {
    const backoffMs = Math.min(FIRST_BACKOFF_MS * 2 ** (count - 1), LONGEST_BACKOFF_MS);
    if (!(await host.sleep(backoffMs, host.stop, `wait before retry ${count}`)))
      return { ...endingOf(record), ...CANCELLED };
    const next = await callLedger('beginRetry', id, runId, count);
    if (!next) break;
    runId = next.request.id;
    record = await host.child(next, host.stop);
  }
  return endingOf(record);
}

/** One execution: its run, that run's retries, and the entry in the ledger. */
export async function braidExecution(id: number): Promise<void> {
  const host = new TemporalHost({});
  // A cancellation reaches the run through the host, and must not keep the outcome from being recorded.
  await CancellationScope.nonCancellable(async () => {
    const begun = await callLedger('beginExecution', id);
    const outcome = 'outcome' in begun ? begun.outcome : await runWithRetries(host, id, begun.start, begun.maxRetries);
    await callLedger('finishExecution', id, outcome);
  });
}

/**
 * Makes the Temporal Schedule follow the store. It is a workflow so that a schedule's changes are synced one at a time.
 * `expected` holds the changes that Braid 0.1.0 announced in advance, which its histories wait for.
 */
export async function braidScheduleSync(uid: string, expected: Record<string, number> = {}): Promise<void> {
  let isPrompted = false;
  setHandler(changeSignal, ({ token, settled }) => {
    if (settled) delete expected[token];
    else expected[token] = Date.now() + ANNOUNCEMENT_KEPT_MS;
    isPrompted ||= settled;
  });
  do {
    await condition(() => isPrompted, '1s');
    isPrompted = false;
    const startedAt = Date.now();
    await syncSchedule(uid);
    for (const [token, until] of Object.entries(expected)) if (until < startedAt) delete expected[token];
    if (workflowInfo().continueAsNewSuggested) await continueAsNew(uid, expected);
  } while (isPrompted || Object.keys(expected).length > 0);
}

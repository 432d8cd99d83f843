import type { ErrorInfo } from '../values/errors.js';
import { isObject, type Json, type JsonObject } from '../values/json.js';
import type { Program } from '../definition/workflow.js';
import type { Cost } from './cost.js';
import type { BatchCounts, RunRecord, RunRequest } from './run.js';

export interface BatchSpec {
  id: string;
  runId: string;
  task: string;
  /** Shared with the same batch in earlier runs of a retry. */
  origin: string;
  /** How often the task has been undone. After an undo, every item starts afresh. */
  undone: number;
  /** The batch's own `workflow_path`, or `""` when each item has one. */
  target: string;
  /** Keys of an item that leave it the same piece of work. */
  incidental: string[];
  concurrency: number;
  ratePerSecond?: number;
  failureLimit?: number;
  /** The most lanes that one workflow runs. */
  crewSize: number;
  /** The workflow to wake when the batch needs more lanes or crews. */
  waiter: string;
}

export interface ItemResult {
  index: number;
  succeeded: boolean;
  /** It failed, and a call of it may have taken effect. */
  uncertain?: boolean;
  incomplete: boolean;
  retryable: boolean;
  cost?: Cost;
  outputs: JsonObject;
}

export function idOfItem(item: Json): string | number | null {
  const id = isObject(item) ? item['id'] : null;
  return typeof id === 'string' || typeof id === 'number' ? id : null;
}

export interface LaneRequest {
  batch: string;
  lane: number;
  finished?: ItemResult;
  wantsMore: boolean;
}

export interface Claim {
  index: number;
  item: Json;
  origin: string;
  continues: boolean;
  claimedAt: number;
  /** The lane had this item before it asked. */
  isRepeat: boolean;
}

/** With neither `claim` nor `waitMs`, the lane is done. */
export interface LaneReply {
  claim?: Claim;
  waitMs?: number;
  counts: BatchCounts;
}

/** The lanes of a crew, or the crews of a batch. */
export interface Roster {
  /** A number is never given twice. */
  members: number[];
  /** No item is left to start. */
  isOver: boolean;
  counts: BatchCounts;
}

export interface BatchSummary {
  counts: BatchCounts;
  skipped: number;
  /** Absent past the value limit. */
  results?: JsonObject[];
  failures: JsonObject[];
  uncertain?: boolean;
  cost?: Cost;
  incomplete: boolean;
  retryable: boolean;
}

export interface Wait {
  id: string;
  runId: string;
  task: string;
  waiter: string;
  /** An event's name; absent for an approval. */
  event?: string;
  message?: string;
  details?: Json;
}

export interface RunServices {
  /** The id of the run that this one continues, while that is still open. */
  openPredecessor(request: RunRequest): Promise<string | null>;
  /** Returns the record of the run that this one continues. */
  openRun(request: RunRequest, program: Program): Promise<RunRecord | null>;
  /** The first record to be saved stands. */
  closeRun(id: string, record: RunRecord): Promise<void>;
  closedRecord(id: string): Promise<RunRecord | null>;
  /** For a child that ended with no record in its result. `null` if it never started. */
  recoverRecord(id: string): Promise<RunRecord | null>;
  pin(target: string, from: { path?: string }): Promise<{ program: Program } | { error: ErrorInfo }>;
}

export interface BatchServices {
  openBatch(spec: BatchSpec, items: Json[]): Promise<void>;
  /** Saves the lane's last result and gives it its next order. */
  advanceLane(request: LaneRequest): Promise<LaneReply>;
  /** A crew that is full gets no new lane, and others are woken to take its place. */
  musterLanes(batch: string, crew: number, isFull: boolean): Promise<Roster>;
  /** First fails the items that the `ended` crews still had, as one does that was terminated. */
  musterCrews(batch: string, ended: number[], wantsMore: boolean): Promise<Roster>;
  /** `unstarted` becomes the outputs of each item that never started. */
  closeBatch(batch: string, unstarted: JsonObject): Promise<BatchSummary>;
  /** By task, for the run's newest batches. */
  batchCounts(runId: string): Promise<Record<string, BatchCounts>>;
}

/** Short calls on the store. Each may be repeated after a crash, so each is idempotent. */
export interface Services extends RunServices, BatchServices {
  /** Opens the wait if it is new, and returns its answer, if any. The first answer to reach the store wins. */
  pollWait(wait: Wait, change: { offered?: Json; givingUp: boolean }): Promise<JsonObject | null>;
}

type Arguments<Name extends keyof Services> = Parameters<Services[Name]>;

/** What each call is about, where a run can make several of its kind. Open runs depend on these names. */
const SUBJECTS: { [Name in keyof Services]: ((...args: Arguments<Name>) => string) | null } = {
  openPredecessor: null,
  openRun: null,
  closeRun: null,
  closedRecord: null,
  batchCounts: null,
  recoverRecord: (id) => id,
  pin: (target) => target,
  openBatch: ({ id }) => id,
  advanceLane: ({ batch, lane }) => `lane ${lane} of ${batch}`,
  musterLanes: (batch) => batch,
  musterCrews: (batch) => batch,
  closeBatch: (batch) => batch,
  pollWait: ({ id }) => id,
};

/** Services whose every call goes through `call`. */
export function relayServices(
  call: (name: keyof Services, args: unknown[], subject: string | undefined) => Promise<unknown>,
): Services {
  const relays = Object.entries(SUBJECTS).map(([name, subjectOf]) => [
    name,
    (...args: unknown[]) =>
      call(name as keyof Services, args, (subjectOf as ((...args: unknown[]) => string) | null)?.(...args)),
  ]);
  return Object.fromEntries(relays) as Services;
}

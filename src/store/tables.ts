// Times are epoch milliseconds, flags are 0 or 1, and values are JSON text, so that both databases store them alike.
// Each row that has a `tree` belongs to that run tree, and is deleted with it.
import type { RunStatus } from '../engine/run.js';

export interface RunRow {
  id: string;
  tree: string;
  origin: string;
  /** 0 for a first run, and one more for each retry. */
  generation: number;
  retry_of: string | null;
  parent_id: string | null;
  step: string | null;
  workflow_id: string;
  workflow_name: string;
  workflow_version: string;
  program: string;
  /** An express run inside another's activity, with no Temporal workflow of its own. */
  inline: number;
  status: RunStatus;
  conversation_id: string | null;
  session_id: string | null;
  started_at: number;
  completed_at: number | null;
  error: string | null;
  request: string;
  input: string;
  output: string | null;
  record: string | null;
}

export interface BatchRow {
  id: string;
  tree: string;
  run_id: string;
  task: string;
  origin: string;
  /** Counts the batches of one origin. */
  generation: number;
  undone: number;
  target: string;
  waiter: string;
  opened_at: number;
  closed: number;
  progress: string;
}

export interface BatchItemRow {
  batch: string;
  position: number;
  /** Set when the item continues one of an earlier batch. */
  origin: string | null;
  /** The position, in an earlier batch, of the result that it takes over. */
  reuses: number | null;
  item: string;
}

export interface BatchResultRow {
  batch: string;
  position: number;
  status: string;
  succeeded: number;
  incomplete: number;
  outputs: string;
}

export interface WaitRow {
  id: string;
  tree: string;
  run_id: string;
  task: string;
  waiter: string;
  event: string | null;
  opened_at: number;
  closed_at: number | null;
  answer: string | null;
  message: string | null;
  details: string;
}

export interface Tables {
  braid_format: { version: number };
  runs: RunRow;
  programs: { tree: string; root: string; body: string };
  large_values: { tree: string; hash: string; saved_at: number; bytes: Uint8Array };
  batches: BatchRow;
  batch_items: BatchItemRow;
  batch_results: BatchResultRow;
  waits: WaitRow;
  events: {
    id: string;
    tree: string;
    run_id: string;
    channel: string;
    sent_at: number;
    taken: number;
    payload: string;
  };
  leases: { id: string; tree: string; owner: string; epoch: number };
  journal: { run_id: string; position: number; tree: string; entry: string };
  spend: { id: string; tree: string; budget: string; usd: number };
  expired_trees: { tree: string };
  idempotency: { key: string; body: string; token: string; claimed_at: number; result: string | null };
}

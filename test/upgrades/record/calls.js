// What `fixture/call` does while it is recorded.
import { setTimeout as sleep } from 'node:timers/promises';
import { callNode } from '../flows.js';
import { defineNode, NodeError } from '../product.js';

const FAILURES = {
  refused: {},
  unavailable: { transient: true },
  /** Only its first attempt fails. */
  flaky: { transient: true, retryAfterMs: 30 },
  unknown: { transient: true, uncertain: true },
};

/**
 * `calls` gets `{ run, input, key, outcome }` for each call, where the outcome is `done`, `refused` or `unknown`.
 * A call that does `held` or `slow` never answers. After `mend`, every call succeeds except those that do `held`.
 */
export function recordingNode() {
  const calls = [];
  let isMended = false;
  const node = callNode(async (input, { signal, attempt, idempotencyKey, run, addCost }) => {
    const { step, does = step, ms = 0, usd } = input;
    const call = { run: run.id, input, key: idempotencyKey, outcome: 'unknown' };
    calls.push(call);
    await sleep(does === 'held' || (does === 'slow' && !isMended) ? 3_600_000 : ms, undefined, { signal });
    if (usd) addCost(usd);
    const failure = isMended || (does === 'flaky' && attempt > 1) ? undefined : FAILURES[does];
    if (!failure?.uncertain) call.outcome = failure ? 'refused' : 'done';
    if (failure) throw new NodeError('NO', step, failure);
    return { step };
  });
  return { node: defineNode(node), calls, mend: () => (isMended = true) };
}

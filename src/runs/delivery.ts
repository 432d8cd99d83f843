import { carryOver } from '../engine/retry/predecessor.js';
import { emptyRecord, type RunStart } from '../engine/run.js';
import type { Message } from '../store/outbox.js';
import { grpcCodeOf } from '../temporal/link.js';
import { messageOf } from '../values/errors.js';
import { checkedSize } from '../values/limits.js';
import type { Core } from './core.js';

const INVALID_ARGUMENT = 3;
/** Delays the start of a cancelled run, so that the cancellation arrives before the run's first task. */
const HEAD_START_MS = 2000;

async function storedStart({ store: { runs } }: Core, id: string): Promise<RunStart | undefined> {
  const head = await runs.head(id);
  // Skip a run that has ended: Temporal refuses a second start only while it keeps the first start's history.
  return head?.status === 'running'
    ? { request: await runs.request(id), program: await runs.program(head) }
    : undefined;
}

/** Starts the Temporal workflow of a run that the store has accepted. */
export async function deliverStart(core: Core, { target: id, hint }: Message): Promise<void> {
  const { store, temporal } = core;
  const start = (hint as RunStart | undefined) ?? (await storedStart(core, id));
  if (!start) return;
  const isCancelled = !hint && (await store.outbox.holds(id, 'cancel'));
  try {
    const inputBytes = checkedSize(start.request.input, 'The input', Infinity);
    await temporal.launch(start, { inputBytes, delayMs: isCancelled ? HEAD_START_MS : 0 });
  } catch (error) {
    if (grpcCodeOf(error) !== INVALID_ARGUMENT) throw error;
    // Temporal would refuse every later try too, so fail the run instead of leaving it open for ever.
    const message = `Temporal refused to start the run: ${messageOf((error as Error).cause ?? error)}`;
    const record = emptyRecord(id, Date.now(), { code: 'START_REFUSED', message }, 'failed');
    const earlier = await store.runs.earlierThan(start.request);
    if (earlier) carryOver(record, await core.recovery.recover(earlier), start.request);
    await store.runs.close(id, record);
  }
  if (isCancelled) await temporal.cancel(id);
}

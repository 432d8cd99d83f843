import { expect, test } from 'vitest';
import { startBraid, useBraid } from '../support/braid.js';

const t = useBraid();

test('a repeat of an event whose first request was cut off succeeds, though the run has taken it and ended', async () => {
  const run = await t.start({ tasks: { go: { uses: 'utils/wait_for_event' } } });
  const send = (idempotencyKey) => t.braid.events.send(run.id, 'go', 1, { idempotencyKey });
  await send('first');
  await t.ended(run);
  // Braid 0.1.0 left a key so if it died just before it saved its answer.
  await t.braid.core.store.database.db.updateTable('braid_idempotency').set({ result: null }).execute();
  expect(await send('first')).toEqual({ run_id: run.id });
  await expect(send('another')).rejects.toMatchObject({ code: 'RUN_ENDED' });
});

test('an event that was accepted in time is taken, though the timeout reaches the run before its wake-up', async ({
  onTestFinished,
}) => {
  const own = await startBraid();
  onTestFinished(() => own.close());
  const { outbox, database } = own.braid.core.store;
  const run = await own.start({ tasks: { go: { uses: 'utils/wait_for_event', timeout: '8s' } } });
  await expect.poll(() => database.db.selectFrom('braid_waits').selectAll().execute()).toHaveLength(1);
  await own.stopWorker();
  await outbox.stop();
  await own.braid.events.send(run.id, 'go', 7);
  await own.restartWorker();
  expect((await own.ended(run)).output).toEqual({ go: { payload: 7 } });
});

import { expect, test } from 'vitest';
import { useBraid } from '../support/braid.js';

const t = useBraid();

test('a repeat of an event whose first request was cut off succeeds, though the run has taken it and ended', async () => {
  const run = await t.start({ tasks: { go: { uses: 'utils/wait_for_event' } } });
  const send = (idempotencyKey) => t.braid.events.send(run.id, 'go', 1, { idempotencyKey });
  await send('first');
  await t.ended(run);
  // As if the process had died just before it saved its answer.
  await t.braid.core.store.database.db.updateTable('idempotency').set({ result: null }).execute();
  expect(await send('first')).toEqual({ run_id: run.id });
  await expect(send('another')).rejects.toMatchObject({ code: 'RUN_ENDED' });
});

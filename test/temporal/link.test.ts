import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { TemporalLink } from '../../src/temporal/link.js';
import { startTestTemporal } from '../support/temporal.js';

// The fault that this guards against is an uncaught exception, for which vitest fails the whole file.
test('closing while a call waits to be tried again throws nothing later', async () => {
  const temporal = await startTestTemporal();
  const link = await TemporalLink.connect({ address: temporal.address }, {});
  await temporal.stop();
  const outcome = link.describe('any').catch((error) => error.code);
  await sleep(500);
  await link.close();
  expect(await Promise.race([outcome, sleep(30_000, 'still waiting', { ref: false })])).toBe('TEMPORAL_UNAVAILABLE');
});

import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach } from 'vitest';
import { gate } from '../../support/flows.js';
import { query, startPostgres } from '../../support/postgres.js';
import { startLedgerAfterUpgrade } from './ledger.js';
import { serve } from './serve.js';

/**
 * Today's `braid serve` on a copy of a recording's files, for all the tests of a suite. Its members are there once the
 * tests begin. The ledger holds every call until `letCallsThrough`.
 */
export function useRestored(files: Record<string, Buffer>) {
  const { open, opened } = gate();
  const restored = { letCallsThrough: open, api: undefined, ledger: undefined };
  let home;
  let postgres;

  beforeAll(async () => {
    home = await mkdtemp(join(tmpdir(), 'braid-upgrade-'));
    await writeFile(join(home, 'temporal.db'), files['temporal.db']);
    if (files['braid.sql']) {
      postgres = await startPostgres();
      await query(postgres.url, files['braid.sql'].toString());
    } else await writeFile(join(home, 'braid.db'), files['braid.db']);
    restored.ledger = await startLedgerAfterUpgrade(opened);
    restored.api = await serve({ home, databaseUrl: postgres?.url, ledger: restored.ledger });
  });

  // A run that cannot be replayed only stays open. The reason is in the server's log.
  beforeEach(({ onTestFailed }) => onTestFailed(() => console.error(restored.api.role.lines.slice(-20).join('\n'))));

  afterAll(async () => {
    await restored.api?.role.kill();
    restored.ledger?.close();
    await postgres?.stop();
    await rm(home, { recursive: true, force: true, maxRetries: 5 });
  });
  return restored;
}

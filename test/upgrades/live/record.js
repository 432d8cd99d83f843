// Records a `braid serve` of this version that was killed in the middle of its work, for every later version to go on
// from. Run `npm run fixtures:live` once for each release. It needs Linux; the test that reads the recordings does not.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rm } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { IS_ROOT } from '../../support/postgres-programs.js';
import { startPostgres } from '../../support/postgres.js';
import { startLedgerBeforeUpgrade } from './ledger.js';
import { play } from './play.js';
import { FIXTURES, saveRecording, STORES } from './recordings.js';
import { serve } from './serve.js';
import { postgresFiles, sqliteFiles, temporalFiles } from './snapshot.js';
import { RECORDER_FOLDER, RECORDER_HOST, tracesIn } from './traces.js';

/** Temporal's server and SDK write the host name into histories, so the recorder gets a private one. */
function runUnderRecorderHost() {
  const asUser = IS_ROOT ? [] : ['--map-current-user', '--keep-caps'];
  const renamed = ['sh', '-c', `hostname ${RECORDER_HOST} && exec "$@"`, 'sh', ...process.argv];
  const [program, ...args] = ['unshare', '--uts', ...asUser, ...renamed];
  const { status, error } = spawnSync(program, args, { stdio: 'inherit' });
  if (error) throw new Error('The recorder needs the `unshare` command of Linux.', { cause: error });
  return status ?? 1;
}

async function record(store) {
  const home = RECORDER_FOLDER;
  await mkdir(home);
  const postgres = store === 'postgres' ? await startPostgres() : undefined;
  const ledger = await startLedgerBeforeUpgrade();
  try {
    // Temporal keeps the stack trace of a failed activity, and with it this machine's folders.
    const env = { NODE_OPTIONS: '--stack-trace-limit=0' };
    const api = await serve({ home, databaseUrl: postgres?.url, ledger, env });
    const played = await play(api, ledger).finally(() => api.role.kill('SIGKILL'));
    const files = {
      ...temporalFiles(home),
      ...(postgres ? await postgresFiles(postgres) : sqliteFiles(home)),
      'manifest.json': Buffer.from(JSON.stringify({ ...played, calls: ledger.calls })),
    };
    for (const [name, bytes] of Object.entries(files)) {
      const traces = tracesIn(bytes, [process.cwd()]);
      if (traces.length > 0) throw new Error(`${name} would name this machine: ${traces.join(', ')}`);
    }
    return files;
  } finally {
    ledger.close();
    await postgres?.stop();
    await rm(home, { recursive: true, force: true, maxRetries: 5 });
  }
}

const { version } = JSON.parse(await readFile(new URL('../../../package.json', import.meta.url), 'utf8'));
if (existsSync(join(FIXTURES, version))) {
  console.error(`${version} is already recorded. If its test fails, mend the code: users still have that data.`);
  process.exit(1);
}
if (hostname() !== RECORDER_HOST) process.exit(runUnderRecorderHost());

// Nothing is saved until both stores are recorded, so a failure leaves no half of a version behind.
const recorded = new Map();
for (const store of STORES) recorded.set(store, await record(store));
for (const [store, files] of recorded) await saveRecording({ version, store }, files);
console.log(`Recorded ${version}.`);

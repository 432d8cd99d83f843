import { spawn } from 'node:child_process';
import { closeSync, openSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { BraidError } from '../../src/values/errors.js';
import { say } from '../output/terminal.js';
import type { DataFolder } from '../server/data-folder.js';
import type { Report } from '../server/report.js';
import type { Env } from '../settings.js';

const LOG_KEPT_BYTES = 10 * 1024 * 1024;

/** Starts a server that outlives this command. False if another server holds the folder. */
export function startBackground(folder: DataFolder, env: Env, hasWorker: boolean): Promise<boolean> {
  folder.create();
  const logPath = folder.file('server.log');
  const isLong = (statSync(logPath, { throwIfNoEntry: false })?.size ?? 0) > LOG_KEPT_BYTES;
  const log = openSync(logPath, isLong ? 'w' : 'a', 0o600);
  const main = fileURLToPath(new URL('../main.js', import.meta.url));
  const child = spawn(
    process.execPath,
    [...process.execArgv, main, 'serve', '--background', hasWorker ? 'all' : 'api'],
    {
      env,
      detached: true,
      windowsHide: true,
      stdio: ['ignore', log, log, 'ipc'],
    },
  );
  closeSync(log);

  return new Promise<boolean>((resolve, reject) => {
    child.on('error', reject);
    child.on('disconnect', () => {
      const message = `The background server ended as it started. Its log is ${logPath}.`;
      reject(new BraidError('SERVER_FAILED', message, { kind: 'unavailable' }));
    });
    child.on('message', (report: Report) => {
      if ('news' in report) say(report.news);
      else if ('ready' in report) resolve(true);
      else if (report.failure.code === 'DATA_IN_USE') resolve(false);
      else reject(new BraidError(report.failure.code, report.failure.message, { kind: report.failure.kind }));
    });
  }).finally(() => {
    if (child.connected) child.disconnect();
    child.unref();
  });
}

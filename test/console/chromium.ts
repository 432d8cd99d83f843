import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { chromium } from 'playwright-core';
import { waitForLock } from '../../cli/embedded/lock.js';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];
const MAC_CHROME = '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome';

export const NO_CHROMIUM =
  `The console's tests need a browser. Put one of ${NAMES.join(', ')} on PATH, ` +
  'or run: npx playwright-core install chromium';

function installed() {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const onPath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name)));
  return [...onPath, MAC_CHROME, chromium.executablePath()].find((path) => existsSync(path));
}

async function apt(...words: string[]) {
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  await promisify(execFile)('apt-get', ['-qq', ...words], { env, maxBuffer: Infinity });
}

/** conda-forge has no Chromium, so it can be installed only by root on Debian. In CI, having none is an error. */
export async function findChromium() {
  const canInstall = process.getuid?.() === 0 && existsSync('/etc/debian_version');
  // Taken even to look: another test file may be halfway through installing it.
  const lock = canInstall ? await waitForLock(join(tmpdir(), 'braid-chromium.lock')) : undefined;
  try {
    if (canInstall && !installed()) {
      console.warn("Installing Debian's chromium for the console's tests.");
      await apt('update');
      await apt('install', '-y', 'chromium');
    }
  } catch (error) {
    console.warn(`Chromium could not be installed: ${String(error)}`);
  } finally {
    lock?.release();
  }
  const found = installed();
  if (!found && process.env.CI) throw new Error(NO_CHROMIUM);
  if (!found) console.warn(NO_CHROMIUM);
  return found;
}

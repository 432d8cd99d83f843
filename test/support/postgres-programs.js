import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { waitForLock } from '../../dist/cli/embedded/lock.js';

const DEBIAN = '/usr/lib/postgresql';

export const IS_ROOT = process.getuid?.() === 0;

function installed() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  const folders = [...(process.env.PATH ?? '').split(delimiter), ...versions.map((name) => join(DEBIAN, name, 'bin'))];
  const initdb = folders.map((folder) => join(folder, 'initdb')).find((path) => existsSync(path));
  return initdb && dirname(realpathSync(initdb));
}

async function fromConda() {
  // The user that Postgres runs as cannot read root's home.
  const cache = IS_ROOT ? '/var/cache' : process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  const folder = join(cache, 'braid', 'postgres');
  const [prefix, done] = [join(folder, 'env'), join(folder, 'installed')];
  mkdirSync(folder, { recursive: true });
  const lock = await waitForLock(join(folder, 'install.lock'));
  try {
    if (!existsSync(done)) {
      rmSync(prefix, { recursive: true, force: true });
      execFileSync('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', 'postgresql']);
      writeFileSync(done, '');
    }
  } catch (cause) {
    throw new Error('Postgres was not found, and micromamba could not install it. Put `initdb` on PATH.', { cause });
  } finally {
    lock.release();
  }
  return join(prefix, 'bin');
}

/** The folder that holds `postgres`, `initdb` and `pg_dump`. */
export async function findPostgres() {
  return installed() ?? fromConda();
}

// Records what this version leaves behind, for every later one to read. Run it once for each release.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { has } from './sets.js';

const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
const sets = [version, `${version}-wide`].filter((set) => !has(set, 'expected'));
if (sets.length === 0) {
  console.error(`Version ${version} is already recorded, and its fixtures must not change.`);
  process.exit(1);
}

// Each set gets a process of its own, since the runs that it leaves open hold its worker to the end.
const script = fileURLToPath(new URL('record/main.js', import.meta.url));
for (const set of sets) execFileSync(process.execPath, [script, set], { stdio: 'inherit' });

// Lets `npm test` and `npm run demo` work in a fresh clone. It may import nothing that needs installing.
import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json'))
  execSync('npm ci --include=dev', { stdio: ['ignore', 2, 2] });

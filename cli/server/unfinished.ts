// A new server takes up the runs that the last one left, and they must not fail for want of that one's settings.
import { existsSync } from 'node:fs';
import type { Log } from '../../src/engine/effect.js';
import { listOf, type Env } from '../settings.js';
import type { DataFolder } from './data-folder.js';
import { extras, missingVariables, profileOf, type Profile } from './profile.js';

/** The variables that the last server had and that are not set now. Their values are never saved. */
export function missingFor(folder: DataFolder, env: Env): string[] {
  return missingVariables(folder.read('unfinished.json')?.variables ?? [], profileOf(env));
}

/** The environment, with the last server's flags where it gives none. */
export function withLastFlags(folder: DataFolder, env: Env): Env {
  const { BRAID_NODES, BRAID_WORKFLOWS, BRAID_ALLOW_HOSTS } = folder.read('unfinished.json')?.flags ?? {};
  const paths = Object.entries({ BRAID_NODES, BRAID_WORKFLOWS }).filter(([, path]) => path && existsSync(path));
  const hosts = new Set([...listOf(BRAID_ALLOW_HOSTS), ...listOf(env['BRAID_ALLOW_HOSTS'])]);
  return { ...Object.fromEntries(paths), ...env, BRAID_ALLOW_HOSTS: [...hosts].join(',') };
}

/** Notes what a worker is about to run with, after a warning if that is less than unfinished runs had. */
export function noteSettings(folder: DataFolder, profile: Profile, waiting: string | undefined, log: Log): void {
  const last = folder.read('unfinished.json');
  if (last && waiting) {
    const lost = [...extras(profile, { flags: last.flags, digests: {} }), ...missingVariables(last.variables, profile)];
    if (lost.length > 0) log.warn({}, `${waiting} will go on without what the last server had: ${lost.join(', ')}`);
  }
  folder.write('unfinished.json', { flags: profile.flags, variables: Object.keys(profile.digests) });
}

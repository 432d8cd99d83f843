import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { own } from '../../src/values/json.js';
import { listOf, SERVER_FLAGS, type Env } from '../settings.js';

/** Settings whose values may be credentials, so only a digest of each leaves the process. */
const PRIVATE =
  /^(BRAID_(SECRET_.+|RETENTION|PUBLIC_URL|MODEL|PRICES)|DATABASE_URL|TEMPORAL_(ADDRESS|NAMESPACE|TASK_QUEUE)|(OPENAI|ANTHROPIC)_(API_KEY|BASE_URL))$/;
const NODES_CODE = 'the code of --nodes';

/** The settings that decide what a server does, in a form that can be compared. */
export interface Profile {
  flags: Record<string, string>;
  digests: Record<string, string>;
}

const digest = (content: string | Buffer): string => createHash('sha256').update(content).digest('hex');

export function profileOf(env: Env): Profile {
  const profile: Profile = { flags: {}, digests: {} };
  for (const [variable, value] of Object.entries(env)) {
    if (value === undefined) continue;
    if (Object.hasOwn(SERVER_FLAGS, variable)) profile.flags[variable] = value;
    else if (PRIVATE.test(variable)) profile.digests[variable] = digest(value);
  }
  if (env['BRAID_NODES']) profile.digests[NODES_CODE] = digest(readFileSync(env['BRAID_NODES']));
  return profile;
}

/** What a command was given and the server does not have, by flag or variable. */
export function unmet(given: Profile, server: Profile): string[] {
  const flags = Object.entries(given.flags).flatMap(([variable, value]) => {
    const actual = server.flags[variable];
    const flag = own(SERVER_FLAGS, variable)?.[1];
    if (variable === 'BRAID_ALLOW_HOSTS') {
      return listOf(value).flatMap((host) => (listOf(actual).includes(host) ? [] : `${flag} ${host}`));
    }
    return value === actual || (variable.endsWith('_PORT') && value === '0') ? [] : `${flag} ${value}`;
  });
  const variables = Object.keys(given.digests).filter((name) => given.digests[name] !== server.digests[name]);
  return [...flags, ...variables];
}

/** What the server's tasks can use and the command was not given. */
export function extras(given: Profile, server: Profile): string[] {
  const { BRAID_ALLOW_HOSTS = '', BRAID_NODES } = server.flags;
  const flags = { BRAID_ALLOW_HOSTS, ...(BRAID_NODES && { BRAID_NODES }) };
  return [...unmet({ flags, digests: {} }, given), ...missingVariables(Object.keys(server.digests), given)];
}

export function missingVariables(names: string[], given: Profile): string[] {
  return names.filter((name) => name !== NODES_CODE && !Object.hasOwn(given.digests, name));
}

// `braid serve`, with the settings that the recorder and the test share.
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { callApi } from '../../support/cluster.js';
import { Role } from '../../support/role.js';

const API_KEY = 'the-key-of-the-recording';

const SETTINGS = {
  BRAID_API_KEY: API_KEY,
  BRAID_NODES: fileURLToPath(new URL('nodes.js', import.meta.url)),
  BRAID_PORT: '0',
  BRAID_TEMPORAL_PORT: '0',
  BRAID_UI_PORT: '0',
  // Runs store the base of their callback URLs, which by default has the server's port.
  BRAID_PUBLIC_URL: 'http://braid.invalid',
  // The longest that Braid takes. The test needs it so that no sweep deletes old runs and keys. The recorder needs it
  // because Temporal fixes the time of a history's deletion when the workflow closes.
  BRAID_RETENTION: '36500d',
  ...(process.env.BRAID_TEMPORAL_CLI && { BRAID_TEMPORAL_CLI: process.env.BRAID_TEMPORAL_CLI }),
};

/** `home` is the data folder. Without `databaseUrl` the store is the SQLite file in it. */
export async function serve({ home, databaseUrl, ledger, env = {} }) {
  const workflows = join(home, 'workflows');
  await mkdir(workflows);
  const own = { BRAID_DATA: home, LEDGER_URL: ledger.url, ...(databaseUrl && { DATABASE_URL: databaseUrl }) };
  const role = await new Role('serve', { ...SETTINGS, ...own, ...env }, workflows).start();
  const [, url] = /(http:\S+)\/api\/v1/.exec(role.lines.join('\n'));

  /** Returns the body of the answer, and throws if the request was refused. */
  async function call(method, path, body, key) {
    const headers = { authorization: `Bearer ${API_KEY}`, ...(key && { 'idempotency-key': key }) };
    const answer = await callApi(url, method, path, body, { headers });
    if (answer.status >= 300) throw new Error(`${method} ${path} gave ${answer.status}: ${answer.text}`);
    return answer.body;
  }
  return { role, url, get: (path) => call('GET', path), post: (path, body, key) => call('POST', path, body, key) };
}

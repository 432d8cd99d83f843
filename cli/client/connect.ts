import { setTimeout as sleep } from 'node:timers/promises';
import { BraidError } from '../../src/values/errors.js';
import { styled, say } from '../output/terminal.js';
import { contact, type Contact } from '../server/control.js';
import { DataFolder } from '../server/data-folder.js';
import { extras, profileOf, unmet, type Profile } from '../server/profile.js';
import { missingFor, withLastFlags } from '../server/unfinished.js';
import { dataFolder, envOf, SERVER_FLAGS, type Env, type GlobalOptions } from '../settings.js';
import { Api } from '../api/api.js';
import { startBackground } from './background.js';
import { sayWhatWaits, whatWaits } from '../api/waiting.js';

const FOLDER_WAIT_MS = 120_000;

/** A command that `works` sets tasks going, so secrets and keys matter to it. One that `reads` does not. */
export type Use = 'reads' | 'works';

export interface Connection {
  api: Api;
  /** Absent for a server at `BRAID_URL`. */
  local?: Contact;
}

const mismatch = (message: string): BraidError => new BraidError('SETTINGS_DIFFER', message, { kind: 'conflict' });
const note = (text: string): void => say([styled('dim', text)]);

function remoteApi(url: string, options: GlobalOptions, env: Env, use: Use): Api {
  const flags = Object.values(SERVER_FLAGS).flatMap(([option, flag]) => (options[option] === undefined ? [] : flag));
  if (flags.length > 0) throw mismatch(`${flags.join(', ')} cannot apply to the server at BRAID_URL. Set it there.`);
  // With its host left out, the first part of a route would be taken for one, and be sent the key.
  if (!/^https?:\/\/[^/]/.test(url) || !URL.canParse(url))
    throw new BraidError('INVALID_SETTING', 'BRAID_URL must be a URL such as http://127.0.0.1:7400.');
  const unused = Object.keys(env).filter((name) => /^BRAID_(SECRET_.+|ALLOW_HOSTS|NODES)$/.test(name));
  if (use === 'works' && unused.length > 0)
    note(`The server at BRAID_URL uses its own ${unused.join(', ')}, not this shell's.`);

  // This folder's key is for this machine only.
  const isLocal = /^http:\/\/(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(\/|$)/.test(url);
  const key = env['BRAID_API_KEY'] ?? (isLocal ? new DataFolder(dataFolder(options)).savedKey() : undefined);
  if (!key) throw new BraidError('INVALID_SETTING', 'Set BRAID_API_KEY to the key of the server at BRAID_URL.');
  return new Api(url.replace(/(\/api\/v1)?\/*$/, ''), key.trim());
}

async function refuseToStrand(folder: DataFolder, server: Contact, env: Env): Promise<void> {
  const missing = missingFor(folder, env).join(', ');
  const waiting = missing && (await whatWaits(new Api(server.url, server.key)));
  if (!waiting) return;
  throw mismatch(
    `${folder.path} has ${waiting} from a server that had ${missing}.\n` +
      'Set that again, or run `braid serve` to go on without it.',
  );
}

async function replace(folder: DataFolder, server: Contact, lacking: string[]): Promise<void> {
  server.hangUp();
  const asked = server.background ? await contact(folder, 'yield') : server;
  if (!asked || asked.stopping) return asked?.gone();
  throw mismatch(
    `The server at ${server.url} holds ${folder.path}${server.background ? ', is busy,' : ''} and was not started with ` +
      `${lacking.join(', ')} as given here.\nStop it with \`braid stop\`, or use another --data folder.`,
  );
}

async function localServer(folder: DataFolder, env: Env, use: Use): Promise<Contact> {
  const profile = profileOf(env);
  const given: Profile = use === 'works' ? profile : { ...profile, digests: {} };
  for (const deadline = Date.now() + FOLDER_WAIT_MS; Date.now() < deadline;) {
    const server = await contact(folder, 'use');
    if (!server) {
      // Without the secrets that unfinished runs had, a worker would only fail them.
      const hasWorker = missingFor(folder, env).length === 0;
      if (!(await startBackground(folder, withLastFlags(folder, env), hasWorker))) await sleep(500);
      continue;
    }
    if (server.stopping) {
      await server.gone();
      continue;
    }
    const lacking = unmet(given, server.profile);
    if ((env['BRAID_API_KEY']?.trim() ?? server.key) !== server.key) lacking.push('BRAID_API_KEY');
    if (lacking.length > 0 || (use === 'works' && !server.hasWorker)) {
      if (server.background && use === 'works') await refuseToStrand(folder, server, env);
      await replace(folder, server, lacking.length > 0 ? lacking : ['a worker']);
      continue;
    }
    const more = use === 'works' && server.background ? extras(given, server.profile) : [];
    if (more.length > 0) note(`The background server also has ${more.join(', ')}, from an earlier command.`);
    return server;
  }
  throw new BraidError('DATA_IN_USE', `A process holds ${folder.path} but does not answer.`, { kind: 'unavailable' });
}

/** The server at `BRAID_URL`, else the one that holds the data folder, else a new one in the background. */
export async function connect(options: GlobalOptions, use: Use): Promise<Connection> {
  const env = envOf(options);
  if (env['BRAID_URL']) return { api: remoteApi(env['BRAID_URL'], options, env, use) };
  const local = await localServer(new DataFolder(dataFolder(options)), env, use);
  return { api: new Api(local.url, local.key), local };
}

/** After an outage, moves to whichever server holds the folder now. It starts none: the user may have stopped it. */
export async function reconnect(connection: Connection, options: GlobalOptions): Promise<void> {
  const local = connection.local && (await contact(new DataFolder(dataFolder(options)), 'use'));
  if (!local) return;
  connection.local?.hangUp();
  Object.assign(connection, { api: new Api(local.url, local.key), local });
}

/** Runs a command's work against the server, and then says what will be left waiting when that server exits. */
export async function withApi(
  options: GlobalOptions,
  use: Use,
  work: (api: Api, connection: Connection) => Promise<void>,
): Promise<void> {
  const connection = await connect(options, use);
  await work(connection.api, connection);
  if (use === 'works' && connection.local?.background) await sayWhatWaits(connection.api);
}

import { setTimeout as sleep } from 'node:timers/promises';
import { parseDuration } from '../../src/definition/duration.js';
import { BraidError, messageOf } from '../../src/definition/errors.js';
import type { Log } from '../../src/engine/effect.js';
import { Api } from '../client/api.js';
import type { Report } from '../client/background.js';
import { whatWaits } from '../client/waiting.js';
import { tryLock } from '../embedded/lock.js';
import { fields } from '../output/table.js';
import { print, printJson, say, styled } from '../output/terminal.js';
import { dataFolder, envOf, portSetting, type Env, type GlobalOptions } from '../settings.js';
import { contact, openControl, type Control } from './control.js';
import { DataFolder } from './data-folder.js';
import { keepTemporal } from './embedded.js';
import { idleClock } from './idle.js';
import { Lifetime } from './lifetime.js';
import { openLog } from './log.js';
import { braidOptions, chooseAddress, openApi, openBraid, openWorker } from './parts.js';
import { extras, missingVariables, profileOf } from './profile.js';

const CHECK_EVERY_MS = 500;
const HANDOVER_LIMIT_MS = 40_000;
/** A task that ended this lately is likely to be followed by another. */
const QUIET_MS = 1000;

export interface ServeOptions extends GlobalOptions {
  /** Set by the command that starts a background server. With `api` it has no worker. */
  background?: 'all' | 'api';
}

function report(message: Report): void {
  // The command may have gone.
  if (process.connected) process.send?.(message, () => {});
}

/** The lock is never released: the system does that when the process has gone, and with it all that it ran. */
async function holdFolder(folder: DataFolder, takesOver: boolean): Promise<void> {
  folder.create();
  for (const deadline = Date.now() + HANDOVER_LIMIT_MS; !tryLock(folder.file('server.lock')); await sleep(200)) {
    const holder = takesOver ? await contact(folder, 'use') : undefined;
    if (!takesOver || holder?.background === false || Date.now() > deadline) {
      const message = `A server${holder ? ` at ${holder.url}` : ''} already holds ${folder.path}. End it with \`braid stop\`.`;
      throw new BraidError('DATA_IN_USE', message, { kind: 'conflict' });
    }
    if (holder) await contact(folder, 'stop');
  }
  folder.remove('server.json');
}

function announce(
  options: ServeOptions,
  env: Env,
  facts: { url: string; key: string; ui?: string; data: string },
): void {
  // Output that is collected as a log must not hold a key that its owner manages.
  const signIn = env['BRAID_API_KEY'] && !process.stdout.isTTY ? '' : `#key=${encodeURIComponent(facts.key)}`;
  const places = {
    console: `${facts.url}/${signIn}`,
    api: `${facts.url}/api/v1`,
    docs: `${facts.url}/docs`,
    temporal_ui: facts.ui,
    workflows: env['BRAID_WORKFLOWS'],
    data: facts.data,
  };
  if (options.json) return printJson(places);
  const { console, api, docs, temporal_ui, workflows, data } = places;
  const lines = fields({
    Console: console,
    API: api,
    'API docs': docs,
    'Temporal UI': temporal_ui,
    Workflows: workflows,
    Data: data,
  });
  print([styled('green', 'Braid is ready.')], ...lines);
}

async function start(flags: ServeOptions, env: Env, log: Log, life: Lifetime): Promise<void> {
  const background = flags.background !== undefined;
  const hasWorker = flags.background !== 'api';
  const idleLimitMs = parseDuration(env['BRAID_IDLE_EXIT'] ?? '1m');
  if (!idleLimitMs) throw new BraidError('INVALID_SETTING', 'BRAID_IDLE_EXIT must be a duration such as 1m.');
  const folder = new DataFolder(dataFolder(flags));
  await holdFolder(folder, !background);

  let control: Control | undefined;
  const checkFolder = (): void => {
    if (control && !life.isEnding && !control.isListed()) life.abandon(`${folder.path} was removed`);
  };
  const options = await braidOptions(env, folder, log);
  const address = await chooseAddress(env, true);
  const embedded = {
    dataDir: folder.path,
    port: portSetting(env, 'BRAID_TEMPORAL_PORT'),
    uiPort: portSetting(env, 'BRAID_UI_PORT'),
    retentionMs: options.retentionMs,
    say: (news: string) => (background ? report({ news }) : say(news)),
  };
  // The code loads while Temporal starts.
  const [temporal] = await Promise.all([
    options.temporal ?? keepTemporal(embedded, life, log, checkFolder),
    import('../../api/server.js'),
    hasWorker && import('../../workers/worker.js'),
  ]);
  const braid = await openBraid({ ...options, temporal, publicUrl: options.publicUrl ?? address.url }, life);

  const actual = { BRAID_HOST: address.host, BRAID_PORT: `${address.port}` };
  const profile = profileOf({ ...env, ...actual });
  const last = folder.read('unfinished.json');
  const lost = last
    ? [...extras(profile, { flags: last.flags, digests: {} }), ...missingVariables(last.variables, profile)]
    : [];
  if (hasWorker && lost.length > 0)
    log.warn({}, `Unfinished runs go on without what the last server had: ${lost.join(', ')}`);
  if (hasWorker) folder.write('unfinished.json', { flags: profile.flags, variables: Object.keys(profile.digests) });

  const key = env['BRAID_API_KEY']?.trim() ?? folder.key();
  const worker = hasWorker ? await openWorker(braid, life) : undefined;
  const clock = idleClock(await openApi(braid, address, key, life), worker);
  life.onEnd(async () => {
    if (!(await whatWaits(new Api(address.url, key)))) folder.remove('unfinished.json');
  });

  control = await openControl(
    folder,
    { url: address.url, key, background, hasWorker, profile },
    async (verb, clients) => {
      if (verb === 'yield' && background && clients() === 0)
        await sleep(Math.max(0, QUIET_MS - (worker?.idleMs() ?? QUIET_MS)));
      const isFree = background && clients() === 0 && (worker?.idleMs() ?? QUIET_MS) >= QUIET_MS / 2;
      if (verb === 'stop' || (verb === 'yield' && isFree)) life.end();
      return life.isEnding;
    },
  );
  const { clients, close } = control;
  life.onEnd(close);
  setInterval(() => {
    checkFolder();
    if (clients() > 0) clock.touch();
    if (background && clock.idleMs() >= idleLimitMs) life.end();
  }, CHECK_EVERY_MS);

  if (background) report({ ready: true });
  else announce(flags, env, { url: address.url, key, ui: temporal.uiUrl, data: folder.path });
}

export async function serve(flags: ServeOptions): Promise<void> {
  const env = { BRAID_WORKFLOWS: process.cwd(), ...envOf(flags) };
  try {
    const log = await openLog(env);
    const life = new Lifetime(log);
    await life.run(() => start(flags, env, log, life));
  } catch (error) {
    const { code, kind } =
      error instanceof BraidError ? error : { code: 'SERVER_FAILED', kind: 'unavailable' as const };
    report({ failure: { code, kind, message: messageOf(error) } });
    throw error;
  }
}

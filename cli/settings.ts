import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { BraidError } from '../src/values/errors.js';

export type Env = Record<string, string | undefined>;

/** The flags that every command takes. */
export interface GlobalOptions {
  json?: boolean;
  data?: string;
  workflows?: string;
  host?: string;
  port?: string;
  temporalPort?: string;
  uiPort?: string;
  allowHost?: string[];
  nodes?: string;
}

/** The flags that set up a server, by the variable that each stands for. */
export const SERVER_FLAGS = {
  BRAID_WORKFLOWS: ['workflows', '--workflows'],
  BRAID_ALLOW_HOSTS: ['allowHost', '--allow-host'],
  BRAID_NODES: ['nodes', '--nodes'],
  BRAID_HOST: ['host', '--host'],
  BRAID_PORT: ['port', '--port'],
  BRAID_TEMPORAL_PORT: ['temporalPort', '--temporal-port'],
  BRAID_UI_PORT: ['uiPort', '--ui-port'],
} as const;

export function addGlobalOptions(program: Command): void {
  program
    .option('--json', 'print what the API returns')
    .option('--data <dir>', 'where runs are kept (default: .braid)')
    .option('--workflows <dir>', 'the folder of workflow files (default: the current one)')
    .option('--allow-host <host>', 'let tools/http call a private host, host:port or CIDR range; repeatable', collect)
    .option('--nodes <module>', 'a module that exports your own nodes')
    .option('--host <address>', 'where the API listens (default: 127.0.0.1)')
    .option('--port <port>', 'the port of the API and the console (default: 7400)')
    .option('--temporal-port <port>', 'the port of the embedded Temporal (default: 7233)')
    .option('--ui-port <port>', 'the port of Temporal UI (default: 8233)');
}

/** For an option that can be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function listOf(variable: string | undefined): string[] {
  return (variable ?? '').split(/[\s,]+/).filter((entry) => entry !== '');
}

export function portSetting(env: Env, variable: keyof typeof SERVER_FLAGS): number | undefined {
  const text = env[variable];
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new BraidError('INVALID_SETTING', `${SERVER_FLAGS[variable][1]}: "${text}" is not a port from 0 to 65535.`);
}

export function dataFolder(options: GlobalOptions): string {
  return resolve(options.data ?? (process.env['BRAID_DATA'] || '.braid'));
}

/** The environment with the flags laid over it and its paths made absolute. An empty variable is not set. */
export function envOf(options: GlobalOptions): Env {
  const env: Env = Object.fromEntries(Object.entries(process.env).filter(([, value]) => value !== ''));
  for (const [variable, [option]] of Object.entries(SERVER_FLAGS)) {
    if (options[option] !== undefined) env[variable] = String(options[option]);
  }
  for (const [variable, wanted] of [
    ['BRAID_WORKFLOWS', 'folder'],
    ['BRAID_NODES', 'file'],
  ] as const) {
    const path = env[variable];
    if (path === undefined) continue;
    const found = statSync(path, { throwIfNoEntry: false });
    if (found?.isDirectory() !== (wanted === 'folder')) {
      const cause = found ? `is not a ${wanted}` : 'does not exist';
      throw new BraidError('INVALID_SETTING', `${SERVER_FLAGS[variable][1]}: ${path} ${cause}.`);
    }
    env[variable] = resolve(path);
  }
  if (/[^ -~]/.test(env['BRAID_API_KEY']?.trim() ?? ''))
    throw new BraidError('INVALID_SETTING', 'BRAID_API_KEY travels in a header, so it must be printable ASCII.');
  return { ...env, BRAID_DATA: dataFolder(options) };
}

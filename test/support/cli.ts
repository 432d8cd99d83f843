import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { vi } from 'vitest';
import { stringify } from 'yaml';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const OURS = /^(BRAID_(?!TEMPORAL_CLI)|TEMPORAL_|DATABASE_URL|OPENAI_|ANTHROPIC_)/;
const FREE_PORTS = { BRAID_PORT: '0', BRAID_TEMPORAL_PORT: '0', BRAID_UI_PORT: '0' };

type Env = Record<string, string | undefined>;

export const eventually = <Value>(check: () => Value | Promise<Value>) =>
  vi.waitUntil(check, { timeout: 60_000, interval: 50 });

/** An empty folder in which the built `braid` command runs as real processes. `close` ends whatever it started. */
export async function newProject(projectEnv: Env = {}) {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'braid project é ')));
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !OURS.test(name)));
  const started = new Set<ReturnType<typeof spawn>>();

  function start(args: string[], env: Env = {}) {
    const child = spawn(process.execPath, [MAIN, ...args], {
      cwd: folder,
      env: { ...inherited, ...FREE_PORTS, ...projectEnv, ...env },
    });
    started.add(child);
    const seen = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const)
      child[name].setEncoding('utf8').on('data', (text) => (seen[name] += text));
    const ended = once(child, 'close').then(([code]) => ({ code: code as number | null, ...seen }));
    /** Waits for the text on either stream, and fails if the command ends without it. */
    const said = async (text: string) => {
      const hasSaid = () => (seen.stdout + seen.stderr).includes(text);
      await Promise.race([eventually(() => hasSaid() || child.exitCode !== null), ended]);
      if (!hasSaid()) throw new Error(`braid ${args[0]} ended without saying "${text}": ${seen.stderr}`);
    };
    return { child, seen, ended, said };
  }
  const braid = (args: string[], env?: Env) => start(args, env).ended;

  return {
    folder,
    start,
    braid,
    /** What a command that must succeed prints with `--json`. */
    json: async (args: string[], env?: Env) => {
      const { code, stdout, stderr } = await braid([...args, '--json'], env);
      if (code !== 0) throw new Error(`braid ${args[0]} exited with ${code}: ${stderr}`);
      return JSON.parse(stdout);
    },
    async serve(args: string[] = [], env?: Env) {
      const server = start(['serve', ...args], env);
      await server.said('Braid is ready');
      return server;
    },
    /** Saves text or bytes as they are, and anything else as YAML. */
    write: async (path: string, content: unknown) => {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(
        join(folder, path),
        typeof content === 'string' || content instanceof Buffer ? content : stringify(content),
      );
      return path;
    },
    /** The process id of the server that holds the data folder, if one does. */
    serverPid: () =>
      readFile(join(folder, '.braid/server.json'), 'utf8').then(
        (text) => JSON.parse(text).pid as number,
        () => undefined,
      ),
    async close() {
      await braid(['stop'], { BRAID_URL: undefined });
      for (const child of started) child.kill('SIGKILL');
      await rm(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

export type Project = Awaited<ReturnType<typeof newProject>>;

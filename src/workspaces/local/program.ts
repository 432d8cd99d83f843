import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { delimiter, isAbsolute } from 'node:path';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { z } from 'zod';
import { formatDuration } from '../../values/duration.js';
import { messageOf } from '../../values/errors.js';
import { NodeError } from '../../engine/effect.js';
import type { runCommand } from '../contract.js';

const BRAIDS_OWN = /^((BRAID|OPENAI|ANTHROPIC|TEMPORAL)_|DATABASE_URL$)/i;
const CHARACTERS_KEPT = 30_000;
/** A process that the program left behind can hold its output open for ever. */
const LAST_OUTPUT_MS = 1000;

type Env = Record<string, string | undefined>;

export interface Launch {
  words: string[];
  cwd: string;
  env: Env;
  timeoutMs: number;
  signal: AbortSignal;
}

function environmentOf(env: Env): Env {
  const kept = Object.fromEntries(Object.entries(env).filter(([name]) => !BRAIDS_OWN.test(name)));
  // With a relative entry, a file in the folder could stand in for an allowed program.
  const path = kept['PATH']?.split(delimiter).filter(isAbsolute).join(delimiter);
  return { ...kept, PATH: path || undefined };
}

function tailOf(stream: Readable): () => string {
  let text = '';
  stream.setEncoding('utf8').on('data', (more: string) => (text = (text + more).slice(-2 * CHARACTERS_KEPT)));
  return () =>
    text.length > CHARACTERS_KEPT ? `[…]${text.slice(-CHARACTERS_KEPT).replace(/^[\udc00-\udfff]/, '')}` : text;
}

/** Runs a program with no shell. Whatever it started ends with it. */
export async function runProgram(launch: Launch): Promise<z.output<typeof runCommand.output>> {
  const { cwd, timeoutMs, signal } = launch;
  const [program = '', ...args] = launch.words;
  signal.throwIfAborted();
  const env = environmentOf(launch.env);
  const child = spawn(program, args, {
    cwd,
    env,
    detached: true,
    windowsHide: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  await once(child, 'spawn').catch((error: unknown) => {
    throw new NodeError('COMMAND_FAILED', `"${program}" could not be started: ${messageOf(error)}`);
  });
  const [stdout, stderr] = [tailOf(child.stdout), tailOf(child.stderr)];
  const closed = once(child, 'close');
  const endGroup = (): void => {
    try {
      process.kill(-(child.pid as number), 'SIGKILL');
    } catch {
      child.kill('SIGKILL');
    }
  };

  const deadline = AbortSignal.timeout(timeoutMs);
  const stoppers = [signal, deadline];
  for (const stopper of stoppers) stopper.addEventListener('abort', endGroup);
  if (signal.aborted) endGroup();
  const [code, endedBy] = (await once(child, 'exit')) as [number | null, string | null];
  for (const stopper of stoppers) stopper.removeEventListener('abort', endGroup);
  const isLate = deadline.aborted;
  endGroup();
  await Promise.race([closed, sleep(LAST_OUTPUT_MS)]);
  for (const stream of [child.stdout, child.stderr]) stream.destroy();

  const output = { exit_code: code, stdout: stdout(), stderr: stderr() };
  if (code === 0) return output;
  const how = isLate ? `was ended after ${formatDuration(timeoutMs)}` : `ended with ${endedBy ?? `the code ${code}`}`;
  throw new NodeError(isLate ? 'TIMEOUT' : 'COMMAND_FAILED', `"${program}" ${how}.`, {
    output,
    uncertain: code === null,
  });
}

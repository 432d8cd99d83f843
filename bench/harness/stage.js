// What a benchmark sets up, and takes down again however it ends.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { cpus, loadavg, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';

const undos = [];

export const onExit = (undo) => void undos.unshift(undo);

export async function staged(benchmark) {
  const clear = async () => {
    for (const undo of undos.splice(0)) await undo();
  };
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void clear().then(() => process.exit(1)));
  const memory = Math.round(totalmem() / 2 ** 30);
  console.log(
    `${cpus().length} × ${cpus()[0].model}, ${memory} GiB, Node ${process.version}, load ${loadavg()[0].toFixed(1)}\n`,
  );
  try {
    await benchmark();
  } finally {
    await clear();
  }
}

export async function scratchFolder() {
  const folder = await mkdtemp(join(tmpdir(), 'braid-bench-'));
  onExit(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

export function endOnExit(child) {
  const exited = once(child, 'exit');
  onExit(() => (child.kill(), exited));
  return exited.then(([code]) => Promise.reject(new Error(`${child.spawnargs.join(' ')} ended with code ${code}.`)));
}

/** Forks a script, and waits for its first message. */
export async function startScript(url, args = []) {
  const child = fork(url, args, { stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  const [greeting] = await Promise.race([once(child, 'message'), endOnExit(child)]);
  return { child, greeting };
}

export async function startTarget() {
  const { greeting: url } = await startScript(new URL('./target.js', import.meta.url));
  const count = async () => (await (await fetch(url)).json()).calls;
  return {
    url,
    /** Milliseconds that `work` took. Fails unless it made exactly `calls` calls. */
    async time(calls, work) {
      const before = await count();
      const ms = await timed(work);
      const made = (await count()) - before;
      if (made !== calls) throw new Error(`The work made ${made} calls, not ${calls}.`);
      return ms;
    },
  };
}

export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export const range = (count) => Array.from({ length: count }, (_, index) => index);

export async function inParallel(count, atOnce, work) {
  let next = 0;
  const lane = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(range(atOnce).map(lane));
}

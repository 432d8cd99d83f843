import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { tieToThisProcess } from '../../dist/cli/embedded/orphans.js';

const BRAID = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const INHERITED = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(BRAID_|TEMPORAL_|DATABASE_URL)/.test(name)),
);

/** A real `braid api`, `braid worker` or `braid serve` process, which can be killed and started again. */
export class Role {
  /** All that it has printed, over all its lives. */
  lines = [];
  /** How often it ended by itself after it was ready. */
  crashes = 0;
  isReady = false;
  #child;

  constructor(command, env, cwd, main = BRAID) {
    Object.assign(this, { command, env, cwd, main });
  }

  get pid() {
    return this.#child.pid;
  }

  get exitCode() {
    return this.#child.exitCode;
  }

  /** Rejects, with what it printed, if it ends before it is ready. */
  start() {
    const { command, env, cwd, main } = this;
    const child = spawn(process.execPath, [main, command], { cwd, env: { ...INHERITED, ...env } });
    this.#child = child;
    tieToThisProcess(child);
    return new Promise((resolve, reject) => {
      for (const input of [child.stdout, child.stderr]) {
        createInterface({ input }).on('line', (line) => {
          this.lines.push(line);
          if (!/(The API|The worker|Braid) is ready/.test(line)) return;
          this.isReady = true;
          resolve(this);
        });
      }
      child.once('close', (code, signal) => {
        if (this.isReady && !child.killed) this.crashes++;
        this.isReady = false;
        reject(new Error(`braid ${command} ended with ${code ?? signal}:\n${this.lines.slice(-5).join('\n')}`));
      });
    });
  }

  async kill(signal = 'SIGKILL') {
    if (this.#child?.kill(signal)) await once(this.#child, 'close');
  }
}

/** Watches a process's resident memory, until the function that this returns is called for the peak. */
export function peakMemoryMb({ pid }) {
  let peak = 0;
  const look = () => execFile('ps', ['-o', 'rss=', '-p', pid], (_error, kb) => (peak = Math.max(peak, kb / 1024)));
  const timer = setInterval(look, 200);
  look();
  return () => {
    clearInterval(timer);
    return Math.round(peak);
  };
}

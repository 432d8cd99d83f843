import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

// Windows ends a process's children with it, so it needs none of this.
const WINDOWS = process.platform === 'win32';

/** Ends the child when this process dies, even by SIGKILL: a shell waits for its input, a pipe from here, to close. */
export function tieToThisProcess(child: ChildProcess): void {
  if (WINDOWS || child.pid === undefined) return;
  const guard = spawn('/bin/sh', ['-c', 'read _; kill -KILL "$0"', String(child.pid)], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // With no shell, the next start still finds the orphan.
  guard.on('error', () => {});
  // From now on the child's id may go to another process.
  child.once('exit', () => guard.kill('SIGKILL'));
}

function commandLines(): [pid: number, line: string][] {
  if (process.platform !== 'linux') {
    const table = execFileSync('ps', ['-A', '-ww', '-o', 'pid=,args='], { encoding: 'utf8', maxBuffer: Infinity });
    return table.split('\n').map((row) => [Number.parseInt(row), row]);
  }
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  return pids.flatMap((pid): [number, string][] => {
    try {
      return [[Number(pid), readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ')]];
    } catch {
      return []; // It has just ended.
    }
  });
}

/**
 * Ends the processes that run with these arguments, and waits until they are gone.
 * They are known by what they run, never by a saved id, which may belong to another program by now.
 */
export async function endOrphans(args: string[]): Promise<void> {
  if (WINDOWS) return;
  const mark = ` ${args.join(' ')} `;
  for (;;) {
    const orphans = commandLines().filter(([, line]) => line.includes(mark));
    if (orphans.length === 0) return;
    for (const [pid] of orphans) {
      try {
        process.kill(pid, 'SIGKILL');
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
      }
    }
    await sleep(50);
  }
}

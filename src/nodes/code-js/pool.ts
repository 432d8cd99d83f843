import { once } from 'node:events';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { serveScripts, type Job, type Outcome } from './thread.js';

/** More than a small machine has cores, so that a few endless scripts hold up no others. */
const MAX_THREADS = Math.min(16, Math.max(8, availableParallelism()));
const IDLE_MS = 30_000;

const idle = new Map<Worker, NodeJS.Timeout>();
const waiting = new Set<() => void>();
let busy = 0;

async function takeTurn(signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  if (busy < MAX_THREADS) {
    busy++;
    return;
  }
  await new Promise<void>((resolve, reject) => {
    const leave = (): void => {
      waiting.delete(enter);
      reject(signal.reason);
    };
    const enter = (): void => {
      waiting.delete(enter);
      signal.removeEventListener('abort', leave);
      resolve();
    };
    waiting.add(enter);
    signal.addEventListener('abort', leave, { once: true });
  });
}

function passTurn(): void {
  const [next] = waiting;
  if (next) next();
  else busy--;
}

async function startThread(): Promise<Worker> {
  const library = createRequire(import.meta.url).resolve('quickjs-emscripten');
  const wasm = createRequire(library).resolve('@jitl/quickjs-wasmfile-release-sync/wasm');
  const program = `const { parentPort, workerData: { library, wasm } } = require('node:worker_threads');
    (${serveScripts.toString()})(parentPort, require(library), require('node:fs').readFileSync(wasm));`;
  const thread = new Worker(program, {
    eval: true,
    execArgv: [],
    env: {},
    workerData: { library, wasm },
    // Room for QuickJS to reach its own stack limit first.
    resourceLimits: { stackSizeMb: 16 },
  });
  thread.on('error', () => idle.delete(thread));
  await once(thread, 'message');
  return thread;
}

function takeIdleThread(): Worker | undefined {
  const thread = [...idle.keys()].pop();
  if (!thread) return undefined;
  clearTimeout(idle.get(thread));
  idle.delete(thread);
  thread.ref();
  return thread;
}

function rest(thread: Worker): void {
  const retire = (): void => {
    idle.delete(thread);
    void thread.terminate();
  };
  thread.unref();
  idle.set(thread, setTimeout(retire, IDLE_MS).unref());
}

async function runOn(thread: Worker, job: Job, timeoutMs: number, signal: AbortSignal): Promise<Outcome | 'timeout'> {
  const giveUp = new AbortController();
  const abort = (): void => giveUp.abort();
  const timer = setTimeout(abort, timeoutMs);
  signal.addEventListener('abort', abort);
  try {
    signal.throwIfAborted();
    thread.postMessage(job);
    const [outcome] = (await once(thread, 'message', { signal: giveUp.signal })) as [Outcome];
    if (outcome.kind === 'out_of_memory') void thread.terminate();
    else rest(thread);
    return outcome;
  } catch (error) {
    // Ending the thread also stops what QuickJS cannot interrupt, such as one long sort.
    void thread.terminate();
    signal.throwIfAborted();
    if (giveUp.signal.aborted) return 'timeout';
    throw error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', abort);
  }
}

/** Runs a script off the event loop. Time spent waiting for a thread does not count towards its timeout. */
export async function runScript(job: Job, timeoutMs: number, signal: AbortSignal): Promise<Outcome | 'timeout'> {
  await takeTurn(signal);
  try {
    return await runOn(takeIdleThread() ?? (await startThread()), job, timeoutMs, signal);
  } finally {
    passTurn();
  }
}

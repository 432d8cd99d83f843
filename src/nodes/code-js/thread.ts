import type { MessagePort } from 'node:worker_threads';
import type * as QuickJs from 'quickjs-emscripten';

export interface Job {
  script: string;
  /** As JSON. */
  input: string;
  memoryMb: number;
  maxResultLength: number;
}

export type Outcome =
  | { kind: 'done'; result: string; stdout: string }
  | { kind: 'threw'; message: string }
  | { kind: 'out_of_memory' }
  | { kind: 'too_large' };

/** The whole program of a script thread. It is started from its source text, so it can use nothing else in this file. */
export function serveScripts(port: MessagePort, quickJs: typeof QuickJs, wasm: Uint8Array): void {
  const PAGES_PER_MB = 16;
  const ENGINE_MB = 16;
  const TOP_LEVEL_AWAIT = 1 << 7;
  const { Memory, Module } = Reflect.get(globalThis, 'WebAssembly') as {
    Memory: new (pages: { initial: number; maximum: number }) => { buffer: ArrayBuffer };
    Module: new (bytes: Uint8Array) => object;
  };
  const wasmModule = new Module(wasm);
  // Runs inside QuickJS before the script. It gives the function that turns the script's value into an answer.
  const PRELUDE = `(() => {
    const { stringify } = JSON;
    const toJson = (value) => stringify(value, (_, part) => (typeof part === 'bigint' ? String(part) : part)) ?? 'null';
    let stdout = '';
    const log = (...parts) => {
      const line = parts.map((part) => (typeof part === 'object' ? toJson(part) : String(part))).join(' ');
      if (stdout.length + line.length < 65536) stdout += line + '\\n';
    };
    globalThis.console = { log, info: log, warn: log, error: log, debug: log };
    globalThis.input = JSON.parse(input);
    return async (evaluated) => [toJson(await (await evaluated).value), stdout];
  })()`;
  let spare: { engine: QuickJs.QuickJSWASMModule; memory: { buffer: ArrayBuffer }; memoryMb: number } | undefined;

  async function newEngine(memoryMb: number): Promise<NonNullable<typeof spare>> {
    // QuickJS cannot count its own allocations in WebAssembly, so the cap on the memory is the only one that holds.
    const memory = new Memory({ initial: ENGINE_MB * PAGES_PER_MB, maximum: (ENGINE_MB + memoryMb) * PAGES_PER_MB });
    const variant = quickJs.newVariant(quickJs.RELEASE_SYNC, { wasmModule, wasmMemory: memory });
    return { engine: await quickJs.newQuickJSWASMModule(variant), memory, memoryMb };
  }

  function evaluate(vm: QuickJs.QuickJSContext, scope: QuickJs.Scope, job: Job): Outcome {
    const failure = (error: QuickJs.QuickJSHandle): Outcome => {
      const thrown: unknown = vm.dump(error);
      const { name, message, stack } = Object(thrown) as Partial<Error>;
      // With no memory left for an error, QuickJS throws null.
      if (thrown === null || message === 'out of memory') return { kind: 'out_of_memory' };
      const line = /script:(\d+)/.exec(String(stack))?.[1];
      const text = message === undefined ? JSON.stringify(thrown) : `${name ?? 'Error'}: ${message}`;
      return { kind: 'threw', message: line ? `${text} (line ${line})` : text };
    };
    const compiles = (source: string): boolean =>
      !scope.manage(vm.evalCode(source, 'script', TOP_LEVEL_AWAIT | quickJs.EvalFlags.JS_EVAL_FLAG_COMPILE_ONLY)).error;
    const { script } = job;
    const isObjectLiteral = /^\s*\{/.test(script) && compiles(`(${script}\n)`);
    const returns = /\breturn\b/.test(script) && !compiles(script);
    const source = isObjectLiteral ? `(${script}\n)` : returns ? `(async () => {${script}\n})()` : script;

    vm.setProp(vm.global, 'input', scope.manage(vm.newString(job.input)));
    const prelude = scope.manage(vm.evalCode(PRELUDE));
    if (prelude.error) return failure(prelude.error);
    const evaluated = scope.manage(vm.evalCode(source, 'script', TOP_LEVEL_AWAIT));
    if (evaluated.error) return failure(evaluated.error);
    const answer = scope.manage(vm.callFunction(prelude.value, vm.undefined, evaluated.value));
    if (answer.error) return failure(answer.error);
    scope.manage(vm.runtime.executePendingJobs());

    const state = vm.getPromiseState(answer.value);
    if (state.type === 'pending') return { kind: 'threw', message: 'It waits for a promise that nothing can settle.' };
    if (state.type === 'rejected') return failure(state.error);
    const pair = scope.manage(state.value);
    const [result = '', stdout = ''] = [0, 1].map((index) => vm.getString(scope.manage(vm.getProp(pair, index))));
    if (result === '') return { kind: 'out_of_memory' };
    return result.length > job.maxResultLength ? { kind: 'too_large' } : { kind: 'done', result, stdout };
  }

  async function perform(job: Job): Promise<Outcome> {
    if (Buffer.byteLength(job.input) + job.script.length > job.memoryMb * 2 ** 20) return { kind: 'out_of_memory' };
    const current = spare?.memoryMb === job.memoryMb ? spare : await newEngine(job.memoryMb);
    spare = undefined;
    const scope = new quickJs.Scope();
    const runtime = scope.manage(current.engine.newRuntime({ maxStackSizeBytes: 2 ** 20 }));
    const outcome = evaluate(scope.manage(runtime.newContext()), scope, job);
    // An engine that failed may be in any state, and one that grew never shrinks: both are dropped whole.
    if (outcome.kind === 'done' && current.memory.buffer.byteLength <= 2 * ENGINE_MB * 2 ** 20) {
      scope.dispose();
      spare = current;
    }
    return outcome;
  }

  port.on('message', (job: Job) => {
    void perform(job)
      .catch((error: unknown): Outcome => ({ kind: 'threw', message: String(error) }))
      .then((outcome) => port.postMessage(outcome));
  });
  port.postMessage('ready');
}

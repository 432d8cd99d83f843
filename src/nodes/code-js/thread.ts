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
    const { localize } = globalThis;
    delete globalThis.localize;
    for (const [Type, ...methods] of [
      [Date, 'toLocaleString', 'toLocaleDateString', 'toLocaleTimeString'],
      [Number, 'toLocaleString'],
      [BigInt, 'toLocaleString'],
      [String, 'localeCompare', 'toLocaleUpperCase', 'toLocaleLowerCase'],
    ]) for (const method of methods) {
      const plain = Type.prototype[method];
      Type.prototype[method] = function (...args) {
        if (args.length <= plain.length) return plain.apply(this, args);
        const other = plain.length === 1 ? [String(args.shift())] : [];
        return JSON.parse(localize(stringify([Type.name, String(this.valueOf()), method, other, ...args])));
      };
    }
    Array.prototype.toLocaleString = function (...args) {
      return this.map((item) => item?.toLocaleString(...args)).join();
    };
    return async (evaluated) => [toJson(await (await evaluated).value), stdout];
  })()`;
  // QuickJS asks this thread for the local zone. A script must give the same result on every worker.
  Date.prototype.getTimezoneOffset = () => 0;

  /** QuickJS ignores a locale and its options, so Node does such calls for it. */
  function localize(call: string): string {
    type Call = [
      type: string,
      text: string,
      method: string,
      other: string[],
      locales?: string | string[] | null,
      options?: object,
    ];
    const [type, text, method, other, locales, options] = JSON.parse(call) as Call;
    const wanted = locales ?? 'en-US';
    // Node would use the worker's own locale in place of one that it does not know.
    if (Intl.DateTimeFormat.supportedLocalesOf(wanted).length === 0)
      throw new RangeError(`The locale ${JSON.stringify(wanted)} is not known.`);
    const value =
      type === 'Date'
        ? new Date(Number(text))
        : type === 'Number'
          ? Number(text)
          : type === 'BigInt'
            ? BigInt(text)
            : text;
    const run = Reflect.get(Object(value) as object, method) as (...args: unknown[]) => unknown;
    return JSON.stringify(run.call(value, ...other, wanted, { timeZone: 'UTC', ...options }));
  }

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
    const bridge = vm.newFunction('localize', (call) => vm.newString(localize(vm.getString(call))));
    vm.setProp(vm.global, 'localize', scope.manage(bridge));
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

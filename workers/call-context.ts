import { addCost, costOf, type Cost, type Spend } from '../src/engine/cost.js';
import type { EffectContext, EffectNode, EffectRun, Log } from '../src/engine/effect.js';
import type { EffectCall } from '../src/engine/host.js';
import type { CallSecrets } from '../src/secrets/call-secrets.js';

/** What a node's `run` is given. The signal and the log are made on first use, since most calls need neither. */
export class CallContext implements EffectContext {
  idempotencyKey: string;
  readonly attempt: number;
  readonly run: EffectRun;
  cost: Cost | undefined;
  #controller: AbortController | undefined;
  readonly #call: EffectCall;
  readonly #log: Log;
  readonly #secrets: CallSecrets;

  constructor(call: EffectCall, log: Log, secrets: CallSecrets) {
    this.idempotencyKey = call.key;
    this.attempt = call.attempt;
    this.run = call.run;
    this.#call = call;
    this.#log = log;
    this.#secrets = secrets;
  }

  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  get log(): Log {
    const ids = { run_id: this.run.id, task: this.#call.step, attempt: this.attempt };
    const mask = <Value>(value: Value): Value => this.#secrets.maskError(value);
    // Convert to plain JSON first, since masking cannot see inside an error or a class instance.
    const plain = (fields: object): object =>
      JSON.parse(
        JSON.stringify(fields, (_key, value: unknown) =>
          value instanceof Error || typeof value === 'bigint' ? String(value) : value,
        ),
      ) as object;
    const at =
      (level: keyof Log) =>
      (fields: object | string, message = '') =>
        typeof fields === 'string'
          ? this.#log[level](ids, mask(fields))
          : this.#log[level]({ ...mask(plain(fields)), ...ids }, mask(message));
    return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
  }

  readonly addCost = (given: Spend | number): void => {
    const spend = typeof given === 'number' ? { usd: given } : given;
    if (spend.usd !== null && !(Number.isFinite(spend.usd) && spend.usd >= 0))
      throw new RangeError('A cost must be a number of dollars, or null.');
    this.cost = addCost(this.cost, costOf(spend.provider ?? this.#call.uses, spend));
  };

  readonly holdsSecret = (text: string): boolean => this.#secrets.maskError(text) !== text;

  readonly mask = (text: string): string => this.#secrets.maskAll(text);

  readonly movedTo = (origin: string): void => this.#secrets.movedTo(origin);

  /** The node's checked input, with its secrets. A user's key is sent too, so its masks are put back with the input's. */
  inputFor(node: EffectNode): unknown {
    const { input, key } = this.#secrets.opened(node);
    this.idempotencyKey = key;
    return input;
  }

  abort(): void {
    (this.#controller ??= new AbortController()).abort();
  }
}

import { plain } from '../../values/exact.js';
import { isObject, type Json, type JsonObject } from '../../values/json.js';
import type { Budget } from '../budget.js';
import { describeValue, expressionError } from '../values.js';

interface Kinds {
  string: string;
  number: number;
  'whole number': number;
  list: Json[];
  map: JsonObject;
  value: Json;
  /** The one kind that is given an exact number as it is. */
  'exact value': Json;
}
type Kind = keyof Kinds;
type Parameter = Kind | `${Kind}?`;
type Argument<P> = P extends Kind ? Kinds[P] : P extends `${infer K extends Kind}?` ? Kinds[K] | undefined : never;

/** A function of expressions. `a.f(b)` and `f(a, b)` are the same call. */
export interface Builtin {
  least: number;
  most: number;
  run(name: string, args: Json[], budget: Budget): Json;
}

const ACCEPTS: Record<Kind, (value: Json) => boolean> = {
  string: (value) => typeof value === 'string',
  number: (value) => typeof value === 'number',
  'whole number': (value) => typeof value === 'number' && value % 1 === 0,
  list: Array.isArray,
  map: isObject,
  value: () => true,
  'exact value': () => true,
};

export function wrongArgument(name: string, wanted: string, value: Json): Error {
  return expressionError(`${name}() needs ${wanted}, but got ${describeValue(value)}.`);
}

/** Checks the arguments, and pays for one pass over each that is declared a string or a list. */
export function builtin<const Parameters extends Parameter[]>(
  parameters: Parameters,
  body: (args: { [Index in keyof Parameters]: Argument<Parameters[Index]> }, budget: Budget) => Json,
): Builtin {
  const kinds = parameters.map((parameter) => parameter.replace('?', '') as Kind);
  return {
    least: parameters.filter((parameter) => !parameter.endsWith('?')).length,
    most: parameters.length,
    run(name, args, budget) {
      for (let index = 0; index < args.length; index++) {
        const kind = kinds[index] as Kind;
        const value = kind === 'exact value' ? (args[index] as Json) : (args[index] = plain(args[index] as Json));
        if (!ACCEPTS[kind](value)) throw wrongArgument(name, `a ${kind}`, value);
        if (kind === 'string') budget.spendOnText((value as string).length);
        else if (kind === 'list') budget.spend((value as Json[]).length);
      }
      return body(args as never, budget);
    },
  };
}

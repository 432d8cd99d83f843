import type { Json } from '../../values/json.js';
import { compare, expressionError, finite } from '../values.js';
import { builtin, wrongArgument, type Builtin } from './signature.js';

function ofNumber(change: (value: number) => number): Builtin {
  return builtin(['number'], ([value]) => finite(change(value)));
}

/** Takes one list, or the values themselves. */
function extreme(sign: 1 | -1): Builtin {
  return {
    least: 1,
    most: 32,
    run(name, args, budget) {
      const values = args.length === 1 && Array.isArray(args[0]) ? args[0] : args;
      if (values.length === 0) throw expressionError(`${name}() needs a list that is not empty.`);
      budget.spend(values.length);
      return values.reduce((best, value) => (sign * compare(value, best, budget) > 0 ? value : best));
    },
  };
}

/** Moves the decimal point in the number's text, since 1.005 * 100 is 100.49999999999999. */
function shifted(value: number, places: number): number {
  const [digits, exponent = 0] = String(value).split('e');
  return Number(`${digits}e${Number(exponent) + places}`);
}

/** Halves go away from zero. */
function round(value: number, places: number): number {
  if (Math.abs(places) > 15) throw wrongArgument('round', 'at most 15 places', places);
  if (places >= 0 && value % 1 === 0) return value;
  return finite(Math.sign(value) * shifted(Math.round(shifted(Math.abs(value), places)), -places));
}

function sum(values: Json[]): number {
  let total = 0;
  for (const value of values) {
    if (typeof value !== 'number') throw wrongArgument('sum', 'numbers', value);
    total += value;
  }
  return finite(total);
}

export const NUMBER_FUNCTIONS: Record<string, Builtin> = {
  min: extreme(-1),
  max: extreme(1),
  sum: builtin(['list'], ([values]) => sum(values)),
  abs: ofNumber(Math.abs),
  sign: ofNumber(Math.sign),
  floor: ofNumber(Math.floor),
  ceil: ofNumber(Math.ceil),
  trunc: ofNumber(Math.trunc),
  sqrt: ofNumber(Math.sqrt),
  pow: builtin(['number', 'number'], ([base, exponent]) => finite(base ** exponent)),
  round: builtin(['number', 'whole number?'], ([value, places = 0], budget) => {
    budget.spend(30);
    return round(value, places);
  }),
  toFixed: builtin(['number', 'whole number'], ([value, places], budget) => {
    if (places < 0) throw wrongArgument('toFixed', 'at least 0 places', places);
    budget.spend(40);
    return round(value, places).toFixed(places);
  }),
};

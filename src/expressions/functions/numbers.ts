import { plain } from '../../values/exact.js';
import type { Json } from '../../values/json.js';
import { calculate } from '../arithmetic.js';
import type { Budget } from '../budget.js';
import { extreme } from '../order.js';
import { expressionError, finite } from '../values.js';
import { builtin, wrongArgument, type Builtin } from './signature.js';

function ofNumber(change: (value: number) => number): Builtin {
  return builtin(['number'], ([value]) => finite(change(value)));
}

/** Takes one list, or the values themselves. */
function extremeOf(sign: 1 | -1): Builtin {
  return {
    least: 1,
    most: 32,
    run(name, args, budget) {
      const values = args.length === 1 && Array.isArray(args[0]) ? args[0] : args;
      if (values.length === 0) throw expressionError(`${name}() needs a list that is not empty.`);
      budget.spend(values.length);
      return extreme(values, sign, budget);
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

function sum(values: Json[], budget: Budget): number {
  let total = 0;
  for (const given of values) {
    const value = plain(given);
    if (typeof value !== 'number') throw wrongArgument('sum', 'numbers', value);
    total = calculate('+', total, value, budget);
  }
  return total;
}

/** `toFixed`, which would write an exponent from 1e21 on. */
export function fixed(value: number, places: number): string {
  return Math.abs(value) < 1e21 ? value.toFixed(places) : `${BigInt(value)}${(0).toFixed(places).slice(1)}`;
}

export const NUMBER_FUNCTIONS: Record<string, Builtin> = {
  min: extremeOf(-1),
  max: extremeOf(1),
  sum: builtin(['list'], ([values], budget) => sum(values, budget)),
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
  formatNumber: builtin(
    ['number', 'whole number', 'string?', 'string?'],
    ([value, places, group = ',', point = '.'], budget) => {
      if (places < 0) throw wrongArgument('formatNumber', 'at least 0 places', places);
      if (places > 0 && group === point)
        throw expressionError('formatNumber() needs a decimal mark that differs from the separator of thousands.');
      budget.spend(80 + 13 * group.length);
      const [whole = '', fraction] = fixed(round(value, places), places).split('.');
      return whole.replace(/\B(?=(\d{3})+$)/g, () => group) + (fraction === undefined ? '' : point + fraction);
    },
  ),
};

import { messageOf } from '../../values/errors.js';
import { isExact, plainJson, withPlainNumbers } from '../../values/exact.js';
import { parseJson, stringifyJson } from '../../values/json-text.js';
import type { Json } from '../../values/json.js';
import { checkedSize } from '../../values/limits.js';
import type { Budget } from '../budget.js';
import { parseInstant } from '../instant.js';
import { expressionError, finite, toText, typeOf } from '../values.js';
import { builtin, wrongArgument, type Builtin } from './signature.js';

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

function toNumber(name: string, value: Json, budget: Budget): number {
  if (typeof value === 'number') return value;
  const text = typeof value === 'string' && value.length <= 400 ? value.trim() : '';
  budget.spend(4 + text.length);
  if (!DECIMAL.test(text)) throw wrongArgument(name, 'a number or its text', value);
  const number = finite(Number(text));
  if (/^[+-]?\d+$/.test(text) && !Number.isSafeInteger(number)) {
    throw expressionError(`${text} is too large to be exact as a number. Keep it as a string.`);
  }
  return number;
}

const int = builtin(['value'], ([value], budget) => {
  const time = typeof value === 'string' ? parseInstant(value, budget) : undefined;
  return time ? Math.floor(time.ms / 1000) : finite(Math.trunc(toNumber('int', value, budget)));
});

function fromJson(text: string, budget: Budget): Json {
  budget.spend(20 + 2 * text.length);
  try {
    const value = parseJson(text);
    checkedSize(value, 'It');
    return budget.rules.isLegacy ? withPlainNumbers(value) : value;
  } catch (error) {
    throw expressionError(`fromJson() cannot read the text: ${messageOf(error)}`);
  }
}

const significant = (number: string): string => number.replace(/e.*|\D/gi, '').replace(/^0+|(?<!0)0+$/g, '');

/** A number that has more digits than a double keeps them all. `1.0` is still "1". */
function stringOf(value: Json, budget: Budget): string {
  const text = toText(value, budget);
  if (!isExact(value) || budget.rules.isLegacy) return text;
  const digits = stringifyJson(value);
  budget.spend(20 + digits.length);
  return significant(digits) === significant(text) ? text : digits;
}

export const CONVERSION_FUNCTIONS: Record<string, Builtin> = {
  int,
  double: builtin(['value'], ([value], budget) => toNumber('double', value, budget)),
  string: builtin(['exact value'], ([value], budget) => stringOf(value, budget)),
  bool: builtin(['value'], ([value]) => {
    if (typeof value === 'boolean') return value;
    if (typeof value === 'string' && /^(true|t|1|false|f|0)$/i.test(value)) return /^[t1]/i.test(value);
    throw wrongArgument('bool', 'true, false or their text', value);
  }),
  dyn: builtin(['exact value'], ([value]) => value),
  type: builtin(['value'], ([value]) => typeOf(value)),
  hasValue: builtin(['value'], ([value]) => value !== null),
  toJson: builtin(['value'], ([value], budget) => {
    budget.spendOnAll(value);
    return plainJson(value);
  }),
  fromJson: builtin(['string'], ([text], budget) => fromJson(text, budget)),
};

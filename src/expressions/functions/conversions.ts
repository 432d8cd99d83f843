import { messageOf } from '../../values/errors.js';
import { parseJson } from '../../values/json-text.js';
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
  const ms = typeof value === 'string' ? parseInstant(value, budget) : undefined;
  return ms === undefined ? finite(Math.trunc(toNumber('int', value, budget))) : Math.floor(ms / 1000);
});

function fromJson(text: string, budget: Budget): Json {
  budget.spend(20 + 2 * text.length);
  try {
    const value = parseJson(text);
    checkedSize(value, 'It');
    return value;
  } catch (error) {
    throw expressionError(`fromJson() cannot read the text: ${messageOf(error)}`);
  }
}

export const CONVERSION_FUNCTIONS: Record<string, Builtin> = {
  int,
  double: builtin(['value'], ([value], budget) => toNumber('double', value, budget)),
  string: builtin(['value'], ([value], budget) => toText(value, budget)),
  bool: builtin(['value'], ([value]) => {
    if (typeof value === 'boolean') return value;
    if (typeof value === 'string' && /^(true|t|1|false|f|0)$/i.test(value)) return /^[t1]/i.test(value);
    throw wrongArgument('bool', 'true, false or their text', value);
  }),
  dyn: builtin(['value'], ([value]) => value),
  type: builtin(['value'], ([value]) => typeOf(value)),
  hasValue: builtin(['value'], ([value]) => value !== null),
  toJson: builtin(['value'], ([value], budget) => {
    budget.spendOnAll(value);
    return JSON.stringify(value);
  }),
  fromJson: builtin(['string'], ([text], budget) => fromJson(text, budget)),
};

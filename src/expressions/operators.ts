import { isObject, own, type Json } from '../values/json.js';
import type { Budget } from './budget.js';
import { formatInstant, parseInstant } from './instant.js';
import type { Operator } from './template.js';
import { compare, describeValue, equal, expressionError, finite, toKey } from './values.js';

function mismatch(operator: Operator, left: Json, right: Json): Error {
  const mixesText = operator === '+' && (typeof left === 'string' || typeof right === 'string');
  const hint = mixesText ? ' Convert one of them with string() or double().' : '';
  return expressionError(`Cannot apply ${operator} to ${describeValue(left)} and ${describeValue(right)}.${hint}`);
}

function instantOf(value: Json, budget: Budget): number | undefined {
  return typeof value === 'string' ? parseInstant(value, budget) : undefined;
}

function add(left: Json, right: Json, budget: Budget): Json {
  if (typeof left === 'string' && typeof right === 'string') {
    budget.spendOnText(16 + left.length + right.length);
    return left + right;
  }
  if (Array.isArray(left) && Array.isArray(right)) {
    budget.spend(4 + left.length + right.length);
    return left.concat(right);
  }
  const [time, seconds] = typeof left === 'number' ? [right, left] : [left, right];
  const ms = instantOf(time, budget);
  if (ms === undefined || typeof seconds !== 'number') throw mismatch('+', left, right);
  return formatInstant(ms + seconds * 1000, budget);
}

function subtractFromTime(left: Json, right: Json, budget: Budget): Json {
  const ms = instantOf(left, budget);
  if (ms !== undefined && typeof right === 'number') return formatInstant(ms - right * 1000, budget);
  const earlier = instantOf(right, budget);
  if (ms === undefined || earlier === undefined) throw mismatch('-', left, right);
  return (ms - earlier) / 1000;
}

/** Two times are ordered as instants, whatever their offsets. */
function order(left: Json, right: Json, budget: Budget): number {
  const first = instantOf(left, budget);
  const second = first === undefined ? undefined : instantOf(right, budget);
  return first === undefined || second === undefined ? compare(left, right, budget) : first - second;
}

function isIn(item: Json, container: Json, budget: Budget): boolean {
  if (isObject(container)) return item !== null && own(container, toKey(item, budget)) !== undefined;
  if (!Array.isArray(container)) throw mismatch('in', item, container);
  return container.some((other) => equal(item, other, budget));
}

export function operate(operator: Operator, left: Json, right: Json, budget: Budget): Json {
  const numeric = typeof left === 'number' && typeof right === 'number';
  switch (operator) {
    case '==':
      return equal(left, right, budget);
    case '!=':
      return !equal(left, right, budget);
    case '<':
      return order(left, right, budget) < 0;
    case '<=':
      return order(left, right, budget) <= 0;
    case '>':
      return order(left, right, budget) > 0;
    case '>=':
      return order(left, right, budget) >= 0;
    case 'in':
      return isIn(left, right, budget);
    case '+':
      return numeric ? finite(left + right) : add(left, right, budget);
    case '-':
      return numeric ? finite(left - right) : subtractFromTime(left, right, budget);
    default:
      if (!numeric) throw mismatch(operator, left, right);
      if (operator === '*') return finite(left * right);
      if (right === 0) throw expressionError('Division by zero.');
      return finite(operator === '/' ? left / right : left % right);
  }
}

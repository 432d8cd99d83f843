import { plain } from '../values/exact.js';
import { isObject, own, type Json } from '../values/json.js';
import { calculate } from './arithmetic.js';
import type { Budget } from './budget.js';
import { formatInstant, later, parseInstant, secondsBetween, type Instant } from './instant.js';
import { compare } from './order.js';
import type { Operator } from './template.js';
import { describeValue, equal, expressionError, finite, toKey } from './values.js';

function mismatch(operator: Operator, left: Json, right: Json): Error {
  const mixesText = operator === '+' && (typeof left === 'string' || typeof right === 'string');
  const hint = mixesText ? ' Convert one of them with string() or double().' : '';
  return expressionError(`Cannot apply ${operator} to ${describeValue(left)} and ${describeValue(right)}.${hint}`);
}

function instantOf(value: Json, budget: Budget): Instant | undefined {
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
  const start = instantOf(time, budget);
  if (!start || typeof seconds !== 'number') throw mismatch('+', left, right);
  return formatInstant(later(start, seconds, budget), budget);
}

function subtractFromTime(left: Json, right: Json, budget: Budget): Json {
  const time = instantOf(left, budget);
  if (time && typeof right === 'number') return formatInstant(later(time, -right, budget), budget);
  const earlier = instantOf(right, budget);
  if (!time || !earlier) throw mismatch('-', left, right);
  return secondsBetween(earlier, time);
}

function isIn(item: Json, container: Json, budget: Budget): boolean {
  if (isObject(container)) return item !== null && own(container, toKey(item, budget)) !== undefined;
  if (!Array.isArray(container)) throw mismatch('in', item, container);
  return container.some((other) => equal(item, other, budget));
}

export function operate(operator: Operator, first: Json, second: Json, budget: Budget): Json {
  const left = plain(first);
  const right = plain(second);
  const numeric = typeof left === 'number' && typeof right === 'number';
  switch (operator) {
    case '==':
      return equal(left, right, budget);
    case '!=':
      return !equal(left, right, budget);
    case '<':
      return compare(left, right, budget) < 0;
    case '<=':
      return compare(left, right, budget) <= 0;
    case '>':
      return compare(left, right, budget) > 0;
    case '>=':
      return compare(left, right, budget) >= 0;
    case 'in':
      return isIn(left, right, budget);
    case '+':
      return numeric ? calculate('+', left, right, budget) : add(left, right, budget);
    case '-':
      return numeric ? calculate('-', left, right, budget) : subtractFromTime(left, right, budget);
    default:
      if (!numeric) throw mismatch(operator, left, right);
      if (operator === '*') return calculate('*', left, right, budget);
      if (right === 0) throw expressionError('Division by zero.');
      return finite(operator === '/' ? left / right : left % right);
  }
}

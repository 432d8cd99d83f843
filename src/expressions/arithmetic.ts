import type { Budget } from './budget.js';
import { expressionError, finite } from './values.js';

const LARGEST_SAFE = Number.MAX_SAFE_INTEGER;
/** From here on a number is written with an exponent, and so claims no last digit. */
const LEAST_WITH_EXPONENT = 1e21;

/** The integer that a whole number is written as. Past 2^53 that is not the double's own value. */
function written(whole: number): bigint {
  const [mantissa = '', exponent = '0'] = `${whole}`.split('e');
  const [digits = '', fraction = ''] = mantissa.split('.');
  return BigInt(digits + fraction) * 10n ** BigInt(Number(exponent) - fraction.length);
}

function isWhole(value: number): boolean {
  return value % 1 === 0 && Math.abs(value) < LEAST_WITH_EXPONENT;
}

/** A result of two whole numbers is never rounded: a changed id or amount would pass unnoticed. */
export function calculate(operator: '+' | '-' | '*', left: number, right: number, budget: Budget): number {
  const result = operator === '+' ? left + right : operator === '-' ? left - right : left * right;
  if (result <= LARGEST_SAFE && result >= -LARGEST_SAFE) return result + 0;
  if (budget.rules.isLegacy || !isWhole(left) || !isWhole(right)) return finite(result);
  budget.spend(40);
  const [first, second] = [written(left), written(right)];
  const exact = operator === '+' ? first + second : operator === '-' ? first - second : first * second;
  if (exact === written(result)) return result;
  throw expressionError(`${left} ${operator} ${right} is ${exact}, which is too large to be exact as a number.`);
}

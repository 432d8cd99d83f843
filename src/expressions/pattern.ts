import { RE2JS } from 're2js';
import { messageOf } from '../values/errors.js';
import type { Budget } from './budget.js';
import { expressionError, quoted } from './values.js';

const LONGEST_PATTERN = 1000;
const CACHED_PATTERNS = 64;
const compiled = new Map<string, RE2JS>();

/** RE2 never backtracks: a search takes at most the size of the pattern times the length of the text. */
export function compilePattern(source: string): RE2JS {
  let pattern = compiled.get(source);
  if (pattern) return pattern;
  if (source.length > LONGEST_PATTERN) {
    throw expressionError(`The pattern is longer than the limit, ${LONGEST_PATTERN} characters.`);
  }
  try {
    pattern = RE2JS.compile(source);
  } catch (error) {
    throw expressionError(`${quoted(source)} is not an RE2 pattern: ${messageOf(error)}.`);
  }
  if (compiled.size >= CACHED_PATTERNS) compiled.clear();
  compiled.set(source, pattern);
  return pattern;
}

/** Compiles a pattern, and pays for that and for one search of a text of this length. */
export function patternFor(source: string, length: number, budget: Budget): RE2JS {
  const isNew = !budget.patterns?.has(source);
  if (isNew) budget.spend(3000 + 500 * Math.min(source.length, LONGEST_PATTERN));
  const pattern = compilePattern(source);
  if (isNew) budget.spend(250 * pattern.programSize());
  (budget.patterns ??= new Set()).add(source);
  budget.spend(10 + Math.ceil((length * pattern.programSize()) / 3));
  return pattern;
}

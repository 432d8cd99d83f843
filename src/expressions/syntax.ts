import { Environment, ParseError, type ASTNode } from '@marcbachmann/cel-js';
import { BraidError } from '../values/errors.js';
import { quoted } from './values.js';

export const OPENING = '${{';

const STRING = String.raw`"""(?:\\[^]|[^\\])*?"""|'''(?:\\[^]|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`;
const BRACE_OR_QUOTE = /[{}"']/g;
const STRING_HERE = new RegExp(STRING, 'y');
const TASK_ID = new RegExp(String.raw`${STRING}|(?<![\w.])tasks\.([\p{L}\p{M}\p{N}_-]+)`, 'gu');
const LONGEST_EXPRESSION = 100_000;

let environment: Environment | undefined;

export function invalidExpression(message: string): BraidError {
  return new BraidError('INVALID_EXPRESSION', message);
}

/** Finds the `}}` that ends an expression, past any in its strings and maps. */
function closingOf(text: string, start: number): number {
  const source = text.slice(start, start + LONGEST_EXPRESSION);
  let depth = 0;
  BRACE_OR_QUOTE.lastIndex = 0;
  for (let match; (match = BRACE_OR_QUOTE.exec(source));) {
    if (match[0] === '{') depth++;
    else if (match[0] !== '}') {
      STRING_HERE.lastIndex = match.index;
      if (!STRING_HERE.test(source)) throw invalidExpression(`A string in ${quoted(source)} has no closing quote.`);
      BRACE_OR_QUOTE.lastIndex = STRING_HERE.lastIndex;
    } else if (depth > 0) depth--;
    else if (source[match.index + 1] === '}') return start + match.index;
  }
  const within = source.length === LONGEST_EXPRESSION ? ' within the limit of 100,000 characters' : '';
  throw invalidExpression(`${quoted(OPENING + source)} has no closing }}${within}.`);
}

/** Splits a string into text and the sources of its expressions, in turn; the first and the last piece are text. */
export function splitExpressions(text: string): string[] {
  const pieces: string[] = [];
  let position = 0;
  for (let opening; (opening = text.indexOf(OPENING, position)) !== -1;) {
    const closing = closingOf(text, opening + OPENING.length);
    pieces.push(text.slice(position, opening), text.slice(opening + OPENING.length, closing));
    position = closing + 2;
  }
  pieces.push(text.slice(position));
  return pieces;
}

export function parseExpression(source: string): ASTNode {
  if (source.length > LONGEST_EXPRESSION) throw invalidExpression('The limit for an expression is 100,000 characters.');
  // CEL's names are ASCII and have no hyphens. Nothing can be subtracted from a task, so `tasks.a-b` has one meaning.
  const standard = source.replace(TASK_ID, (all, id?: string) => (id === undefined ? all : `tasks["${id}"]`));
  environment ??= new Environment({
    unlistedVariablesAreDyn: true,
    enableOptionalTypes: true,
    limits: { maxListElements: LONGEST_EXPRESSION, maxMapEntries: LONGEST_EXPRESSION },
  });
  try {
    return environment.parse(standard).ast;
  } catch (error) {
    if (error instanceof RangeError) throw invalidExpression('The expression is nested too deeply.');
    if (!(error instanceof ParseError)) throw error;
    const rest = standard.slice(error.range?.start ?? 0).trim();
    const place = rest === '' ? 'at its end' : `at ${quoted(rest)}`;
    throw invalidExpression(`Cannot read the expression ${quoted(source.trim())} ${place}. ${error.summary}.`);
  }
}

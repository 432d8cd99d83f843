import { Composer, Lexer, LineCounter, Parser, type CST } from 'yaml';
import { LIMITS } from '../values/limits.js';

export interface ParsedYaml {
  root: unknown;
  /** The first one only, since the others mostly follow from it. */
  error?: { message: string; offset: number; isTooDeep?: boolean };
  positionAt(offset: number): { line: number; column: number };
}

// The library's own check for repeated keys is quadratic.
const OPTIONS = { schema: 'core', intAsBigInt: true, uniqueKeys: false, resolveKnownTags: false, merge: false };
/** Besides the open collections, the parser's stack holds the document and the current scalar. */
const DEEPEST_STACK = LIMITS.nesting + 3;

/** Runs the library's stages by hand, to stop at once in a file that is nested too deeply or is not YAML at all. */
export function parseYaml(text: string): ParsedYaml {
  const lines = new LineCounter();
  lines.addNewLine(0);
  const positionAt = (offset: number): { line: number; column: number } => {
    const { line, col } = lines.linePos(offset);
    return { line, column: col };
  };

  const parser = new Parser(lines.addNewLine);
  const tokens: CST.Token[] = [];
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) tokens.push(token);
    if (tokens.at(-1)?.type === 'error') break;
    if (parser.stack.length > DEEPEST_STACK) {
      return { root: null, error: { message: 'Too deep', offset: parser.offset, isTooDeep: true }, positionAt };
    }
  }
  const [first, second] = new Composer(OPTIONS).compose([...tokens, ...parser.end()], true, text.length);
  const [fault] = first?.errors ?? [];
  const extra = second && { message: 'A file holds one workflow, with no second "---"', offset: second.range[0] };
  return { root: first?.contents, error: fault ? { message: fault.message, offset: fault.pos[0] } : extra, positionAt };
}

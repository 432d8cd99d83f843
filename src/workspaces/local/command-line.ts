// Commands as words. No shell ever sees one, so what is compared and approved is exactly what runs.
import { BraidError } from '../../values/errors.js';

const PIECE = /[ \t]+|'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^ \t'"\\]+|./gsy;
const SHELL_SYNTAX = /[;&|<>()$`\r\n]/;
const ANY_ARGUMENTS = /\s\*$/;

function invalid(message: string): BraidError {
  return new BraidError('INVALID_COMMAND', message);
}

function unquoted(piece: string): string {
  if (/^['"\\]$/.test(piece)) throw invalid(`The command has a ${piece} that is left open.`);
  if (piece.startsWith("'")) return piece.slice(1, -1);
  if (piece.startsWith('"')) return piece.slice(1, -1).replace(/\\(["\\$`])/g, '$1');
  if (piece.startsWith('\\')) return piece.slice(1);
  const mark = SHELL_SYNTAX.exec(piece)?.[0];
  if (mark === undefined) return piece;
  throw invalid(`There is no shell, so ${JSON.stringify(mark)} has no meaning. Run one program, or put it in quotes.`);
}

export function wordsOf(command: string): string[] {
  if (command.includes('\0')) throw invalid('A command cannot hold a NUL character.');
  const words: string[] = [];
  let inWord = false;
  for (const [piece] of command.trim().matchAll(PIECE)) {
    const isGap = /^[ \t]/.test(piece);
    if (!isGap) words.push((inWord ? (words.pop() as string) : '') + unquoted(piece));
    inWord = !isGap;
  }
  if (!words[0]) throw invalid('The command names no program.');
  return words;
}

/** For a person to read: it is plain where each word ends. */
export function displayed(words: string[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : JSON.stringify(word))).join(' ');
}

/** The commands that need no approval: each word for word, or with any further arguments if it ends in ` *`. */
export class AllowList {
  private readonly rules: { words: string[]; isOpen: boolean }[];

  constructor(readonly entries: readonly string[]) {
    this.rules = entries.map((entry) => {
      const words = wordsOf(entry.trim().replace(ANY_ARGUMENTS, ''));
      if (words.some((word) => word.includes('*'))) {
        throw invalid(`--allow "${entry}": a * can only be the last word, after a program, as in "git log *".`);
      }
      return { words, isOpen: ANY_ARGUMENTS.test(entry.trim()) };
    });
  }

  allows(command: string[]): boolean {
    return this.rules.some(
      ({ words, isOpen }) =>
        (isOpen || command.length === words.length) && words.every((word, index) => word === command[index]),
    );
  }
}

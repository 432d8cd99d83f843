// All that commands print goes through here, so that no run's data can send escape codes to the terminal.
import { styleText } from 'node:util';

type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';
export type Part = string | { text: string; style: Style };
export type Line = string | Part[];

/** Control characters but tab and newline, and the marks that reorder text. */
const UNSAFE = /(?![\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

export function harmless(text: string): string {
  return text.replace(UNSAFE, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function styled(style: Style, text: string): Part {
  return { text, style };
}

export function textOf(part: Part): string {
  return typeof part === 'string' ? part : part.text;
}

export function oneLine(text: string): string {
  return harmless(text.replace(/[\t\r\n]+/g, ' '));
}

export function render(line: Line, stream: NodeJS.WriteStream): string {
  const colours = stream.isTTY && stream.hasColors();
  const show = (part: Part): string => {
    const text = harmless(textOf(part));
    return colours && typeof part !== 'string' ? styleText(part.style, text, { validateStream: false }) : text;
  };
  return typeof line === 'string' ? show(line) : line.map(show).join('');
}

function write(stream: NodeJS.WriteStream, lines: Line[]): void {
  stream.write(lines.map((line) => `${render(line, stream)}\n`).join(''));
}

/** A result, on stdout. */
export function print(...lines: Line[]): void {
  write(process.stdout, lines);
}

/** Progress or advice, on stderr. */
export function say(...lines: Line[]): void {
  write(process.stderr, lines);
}

/** The escapes that `harmless` writes are JSON's own, so the value is unchanged. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value ?? null, null, 2));
}

/** Prints what the API returned under `--json`, and otherwise the lines for people. */
export function printResult<Value>(options: { json?: boolean }, value: Value, lines: (value: Value) => Line[]): void {
  if (options.json) printJson(value);
  else print(...lines(value));
}

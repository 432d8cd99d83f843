import { createReadStream } from 'node:fs';
import { InvalidArgumentError } from 'commander';
import { BraidError, messageOf } from '../src/values/errors.js';
import { parseJson } from '../src/values/json-text.js';
import type { Json } from '../src/values/json.js';
import { LIMITS, valueTooLarge } from '../src/values/limits.js';
import { decodeText } from '../src/values/text.js';

const CAUSES: Record<string, string> = {
  ENOENT: 'There is no such file.',
  EEXIST: 'It exists already.',
  EISDIR: 'It is a folder.',
};

export const fileFault = (error: unknown): string =>
  CAUSES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);

export const unreadable = (path: string, error: unknown): BraidError =>
  new BraidError('UNREADABLE_FILE', `${path} cannot be read. ${fileFault(error)}`);

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('Write a whole number.');
  return Number(text);
}

/** `what` names the flag or file in the error. */
export function jsonArgument(text: string, what: string): Json {
  try {
    return parseJson(text);
  } catch (error) {
    const cause = messageOf(error)
      .replace(/\s+/g, ' ')
      .replace(/ at position (\d+).*/, (_match, offset: string) => {
        const lines = text.slice(0, Number(offset)).split('\n');
        return ` at line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
      });
    throw new BraidError('INVALID_INPUT', text.trim() === '' ? `${what} is empty.` : `${what} is not JSON: ${cause}.`);
  }
}

/** The text of a file, or of standard input for `-`. */
export async function readText(path: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
      // Twice the limit leaves room for indentation.
      if ((size += chunk.length) > 2 * LIMITS.valueBytes) throw valueTooLarge(path);
      chunks.push(chunk);
    }
  } catch (error) {
    if (error instanceof BraidError) throw error;
    throw unreadable(path, error);
  }
  const text = decodeText(Buffer.concat(chunks));
  if (text === undefined) throw new BraidError('UNREADABLE_FILE', `${path} cannot be read. Save it as UTF-8.`);
  return text;
}

/** A JSON file, or a YAML file if its name says so. */
export async function readValue(path: string): Promise<Json> {
  const text = await readText(path);
  if (!/\.ya?ml$/i.test(path) || text.trim() === '') return jsonArgument(text, path === '-' ? 'Standard input' : path);
  const { readDocument } = await import('../src/definition/document.js');
  return readDocument(text, path).value;
}

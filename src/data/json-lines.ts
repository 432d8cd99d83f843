import { messageOf } from '../values/errors.js';
import { parseJson } from '../values/json-text.js';
import { isObject, type Json } from '../values/json.js';
import { checkedSize, LIMITS } from '../values/limits.js';
import { CellReader, columnFinder, isText, type Column } from './columns.js';
import type { ReadingOptions } from './options.js';
import { quoted, rowTooLarge, unreadable, unreadRow, type Row } from './row.js';
import { LINE_BREAK, type Peeked } from './text.js';

/** Matches the keys of a parsed row to the columns, and reads a text where a column wants another type. */
export function rowShaper(options: ReadingOptions, columns: Column[]): (value: Json) => Omit<Row, 'line'> {
  const find = columnFinder(columns);
  const reader = new CellReader(options.decimal, true);
  return (value) => {
    if (columns.length === 0 || !isObject(value)) return { value };
    const entries = new Map<string, Json>();
    let problem: string | undefined;
    for (const [key, given] of Object.entries(value)) {
      const column = find(key);
      // A key that is spelt exactly as a column keeps that column to itself.
      const isMatch = column && (column.name === key || !Object.hasOwn(value, column.name));
      if (isMatch && entries.has(column.name))
        return { value, problem: `key ${quoted(key)}: Another key also stands for ${quoted(column.name)}.` };
      const cell =
        isMatch && typeof given === 'string' && !isText(column) ? reader.read(given, column) : { value: given };
      if (cell.value !== undefined) entries.set(isMatch ? column.name : key, cell.value);
      if (cell.problem) problem ??= `key ${quoted(key)}: ${cell.problem}`;
    }
    return { value: Object.fromEntries(entries), problem };
  };
}

async function* linesOf(pieces: AsyncIterable<string>): AsyncGenerator<string[]> {
  let rest = '';
  let endsInCr = false;
  for await (const piece of pieces) {
    if (piece === '') continue;
    const lines = (endsInCr ? piece.replace(/^\n/, '') : piece).split(LINE_BREAK);
    endsInCr = piece.endsWith('\r');
    lines[0] = rest + lines[0];
    rest = lines.pop() as string;
    // A line that is over the limit is given unfinished, for the caller to refuse.
    yield rest.length > LIMITS.rowBytes ? [...lines, rest] : lines;
  }
  yield [rest];
}

export async function* jsonLinesRows(text: Peeked, options: ReadingOptions, columns: Column[]): AsyncGenerator<Row[]> {
  const shape = rowShaper(options, columns);
  let line = 0;
  const rowsOf = (given: string): Row[] => {
    line++;
    if (given.length > LIMITS.rowBytes) throw rowTooLarge(line);
    // `trim` also takes off the byte order mark of a file that was joined to another.
    const json = given.trim();
    if (json === '') return [];
    // The lines inside such a value could be taken for rows.
    if (json === '{' || json === '[')
      throw unreadable(
        `Line ${line} starts a value that goes on for several lines. In JSON Lines, each row is one line.`,
      );
    try {
      const parsed = parseJson(json);
      checkedSize(parsed, 'The row');
      const { value, problem } = shape(parsed);
      return [{ line, value, problem: problem && `Line ${line}, ${problem}` }];
    } catch (error) {
      return [unreadRow(line, json, `Line ${line} cannot be read as JSON: ${messageOf(error)}`)];
    }
  };
  for await (const lines of linesOf(text.pieces)) yield lines.flatMap(rowsOf);
}

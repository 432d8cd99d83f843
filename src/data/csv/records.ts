// Splits a CSV into records of cells.
import { CsvError, Parser } from 'csv-parse';
import { parse } from 'csv-parse/sync';
import { finished } from 'node:stream/promises';
import { LIMITS } from '../../values/limits.js';
import { rowTooLarge, unreadable } from '../row.js';
import { lineBreaksIn } from '../text.js';

export interface Dialect {
  delimiter: string;
  /** Spaces around a cell are not part of it. */
  trim: boolean;
}

export interface CsvRecord {
  line: number;
  cells: string[];
  /** As it stands in the file, without its line break. */
  text: string;
}

const RECORDS = { record_delimiter: ['\r\n', '\n', '\r'], relax_column_count: true };

const unclosedQuote = (line: number): Error =>
  unreadable(`Line ${line} opens a quote that is not closed. Close it, and write a quote inside a cell as "".`);

/** Whether the record has a quote that neither surrounds a cell nor is doubled inside one. */
export function hasStrayQuote({ text }: CsvRecord, dialect: Dialect): boolean {
  try {
    parse(text, { ...RECORDS, ...dialect });
    return false;
  } catch {
    return true;
  }
}

/** A stray quote is text, as in `5" disk`. But one that opens a cell would take the next rows into that cell. */
function swallowsRows(record: CsvRecord, dialect: Dialect): boolean {
  return record.cells.some((cell) => cell.startsWith('"') && lineBreaksIn(cell) > 0) && hasStrayQuote(record, dialect);
}

/** Gives the records piece by piece, empty ones included. The records before an error are given first. */
export async function* recordsOf(
  pieces: AsyncIterable<string> | Iterable<string>,
  dialect: Dialect,
): AsyncGenerator<CsvRecord[]> {
  const parser = new Parser({
    ...RECORDS,
    ...dialect,
    relax_quotes: true,
    raw: true,
    max_record_size: LIMITS.rowBytes,
  });
  const records: CsvRecord[] = [];
  // The parser's own count takes a CRLF inside a cell for two lines.
  let line = 1;
  let failure: unknown;
  // The parser's limit counts only what is in cells, and so lets a row of nothing but delimiters grow.
  let sinceRecord = 0;
  parser.on('data', ({ record: cells, raw }: { record: string[]; raw: string }) => {
    const record = { line, cells, text: raw.replace(/[\r\n]$/, '') };
    const breaks = lineBreaksIn(record.text);
    if (breaks > 0 && swallowsRows(record, dialect)) failure ??= unclosedQuote(line);
    if (!failure) records.push(record);
    line += 1 + breaks;
    sinceRecord = 0;
  });
  const ended = finished(parser).catch((error: unknown) => void (failure ??= error));

  function* taken(): Generator<CsvRecord[]> {
    yield records.splice(0);
    const code = failure instanceof CsvError ? failure.code : undefined;
    if (code === 'CSV_MAX_RECORD_SIZE' || sinceRecord > 2 * LIMITS.rowBytes)
      throw rowTooLarge(line, ' Is a quote left open?');
    if (failure) throw code ? unclosedQuote(line) : (failure as Error);
  }
  for await (const piece of pieces) {
    sinceRecord += piece.length;
    if (await new Promise((resolve) => parser.write(piece, resolve))) await ended;
    yield* taken();
  }
  parser.end();
  await ended;
  yield* taken();
}

/** Writers put quotes around every cell or none. So `"",,` is a row of empty texts, where `,,` and `"",""` are no row. */
export function isEmpty({ cells, text }: CsvRecord): boolean {
  if (cells.some((cell) => cell.trim() !== '')) return false;
  return !text.includes('"') || (cells.length > 1 && text.length === 3 * cells.length - 1 && cells.join('') === '');
}

/** The number of cells, without the empty ones at the end. */
export function widthOf({ cells }: CsvRecord): number {
  return cells.findLastIndex((cell) => cell.trim() !== '') + 1;
}

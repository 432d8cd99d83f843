// The one way in which rows are read, for `data/read` and for a batch.
import type { Files, FileValue } from '../values/file.js';
import type { Column } from './columns.js';
import { csvRows } from './csv/read.js';
import { jsonLinesRows } from './json-lines.js';
import type { Format, ReadingOptions } from './options.js';
import { unreadable, type Row } from './row.js';
import { peek, textOf, type Peeked, type Source } from './text.js';

/** How much of a file is looked at to tell its format and layout. */
const HEAD_LENGTH = 128 * 1024;
const WORKBOOK = /\.(xls[xmb]?|ods|numbers)$/i;
/** An object that ends on its first line, with another on a later line. */
const SEVERAL_OBJECTS = /^\s*\{.*\}[ \t]*[\r\n]\s*\{/;

/** By a file's extension, or by the end of its media type. */
const FORMAT_NAMES: [Format, RegExp][] = [
  ['csv', /[./](csv|tsv|tab-separated-values)$/i],
  ['jsonl', /[./](x-)?(jsonl|ndjson|jsonlines)$/i],
  ['json', /[./+]json$/i],
  ['xml', /[./+]xml$/i],
];

export function formatNamedBy(nameOrType: string): Format | undefined {
  return FORMAT_NAMES.find(([, pattern]) => pattern.test(nameOrType))?.[0];
}

function formatOf({ name, type }: Source, head: string): Format {
  const seen = /^\s*[{[]/.test(head) ? 'json' : /^\s*</.test(head) ? 'xml' : 'csv';
  const format = formatNamedBy(name) ?? formatNamedBy(type.replace(/\s*;.*/, '')) ?? seen;
  return format === 'json' && SEVERAL_OBJECTS.test(head) ? 'jsonl' : format;
}

export function fileSource(files: Files, file: FileValue): Source {
  return { name: file.name, type: file.type, open: () => files.open(file) };
}

export interface Opened extends Peeked {
  format: Format;
}

export async function openText(source: Source, { format, encoding }: ReadingOptions): Promise<Opened> {
  if (!format && WORKBOOK.test(source.name)) throw unreadable('The file is a workbook. Save its sheet as CSV UTF-8.');
  const text = await peek(textOf(source, encoding), HEAD_LENGTH);
  return { ...text, format: format ?? formatOf(source, text.head) };
}

/** Gives the rows of a CSV, or else of JSON Lines, some at a time. A fault of the whole file is a `BraidError`. */
export function rowsOf(text: Opened, options: ReadingOptions, columns: Column[]): AsyncGenerator<Row[]> {
  return (text.format === 'csv' ? csvRows : jsonLinesRows)(text, options, columns);
}

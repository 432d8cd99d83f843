import { stringify } from 'csv-stringify/sync';
import { stringifyJson } from '../../values/json-text.js';
import { own, type Json, type JsonObject } from '../../values/json.js';
import { limitError, LIMITS } from '../../values/limits.js';
import { guardFormula } from './formulas.js';
import { DELIMITERS } from './layout.js';

export const CSV_TYPE = 'text/csv; charset=utf-8';

/** A cell with any delimiter is quoted, so that no reader can take that one for the file's. */
const NEEDS_QUOTES = new RegExp(`[${DELIMITERS.join('')}\r\n]|^\\s|\\s$`);

function cellOf(value: Json | undefined): string {
  if (value === null || value === undefined) return '';
  return guardFormula(typeof value === 'string' ? value : stringifyJson(value));
}

export function csvLine(values: (Json | undefined)[], delimiter = ','): string {
  const cells = values.map(cellOf);
  // With no quotes, this would be read as an empty line.
  if (cells.every((cell) => cell === '')) return `""${delimiter.repeat(cells.length - 1)}\r\n`;
  return stringify([cells], { delimiter, record_delimiter: 'windows', quoted_match: NEEDS_QUOTES });
}

export function csvRow(row: JsonObject, columns: string[], delimiter?: string): string {
  return csvLine(
    columns.map((column) => own(row, column)),
    delimiter,
  );
}

/** Adds a row's keys to the columns. */
export function addColumns(columns: Set<string>, row: JsonObject): void {
  for (const key of Object.keys(row)) columns.add(key);
  if (columns.size > LIMITS.columns)
    throw limitError(
      `The rows have more than ${LIMITS.columns} different keys, which is the limit for a CSV's columns.`,
    );
}

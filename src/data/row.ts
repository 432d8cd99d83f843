import { BraidError } from '../values/errors.js';
import type { Json } from '../values/json.js';
import { inMib, limitError, LIMITS } from '../values/limits.js';

const LONGEST_QUOTE = 60;

/** The only key of a row that could not be split into values. It holds the row's text. */
export const UNREAD = 'braid_unread';

export interface Row {
  /** Where the row starts, counted from 1. */
  line: number;
  /** A cell that could not be read keeps its text. */
  value: Json;
  /** Why the row must not be used. It names the line. */
  problem?: string;
}

export function unreadRow(line: number, text: string, problem: string): Row {
  return { line, value: { [UNREAD]: text }, problem };
}

/** An error for the whole file, as when no later row can be trusted. */
export function unreadable(message: string): BraidError {
  return new BraidError('UNREADABLE_FILE', message);
}

export function rowTooLarge(line: number, hint = ''): BraidError {
  return limitError(`Line ${line} starts a row that is over the limit for one row, ${inMib(LIMITS.rowBytes)}.${hint}`);
}

export function quoted(text: string): string {
  return JSON.stringify(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text);
}

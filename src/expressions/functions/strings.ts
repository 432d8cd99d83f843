import type { Budget } from '../budget.js';
import { patternFor } from '../pattern.js';
import { expressionError, toText } from '../values.js';
import { builtin, type Builtin } from './signature.js';

const SURROGATE = /[\ud800-\udfff]/;

/** CEL counts code points. For most text they are the same as JavaScript's units, and nothing need be split. */
export function characters(text: string, budget: Budget): string | string[] {
  budget.spendOnText(text.length);
  if (!SURROGATE.test(text)) return text;
  budget.spend(2 * text.length);
  return Array.from(text);
}

export function sliceText(text: string, start: number, end: number | undefined, budget: Budget): string {
  const part = characters(text, budget).slice(start, end);
  return typeof part === 'string' ? part : part.join('');
}

/** V8 searches in linear time only forwards, and only for up to 250 characters. */
function payForSearch(text: string, part: string, budget: Budget, backwards = false): void {
  if (backwards || part.length > 250) budget.spendOnText((Math.max(0, text.length - part.length) * part.length) / 4);
}

export function findText(text: string, part: string, backwards: boolean, budget: Budget): number {
  budget.spendOnText(text.length + part.length);
  payForSearch(text, part, budget, backwards);
  const index = backwards ? text.lastIndexOf(part) : text.indexOf(part);
  return index <= 0 ? index : characters(text.slice(0, index), budget).length;
}

/** At most `limit` pieces, unless that is negative; the last one keeps the rest. */
function split(text: string, separator: string, limit: number, budget: Budget): string[] {
  if (limit === 0) return [];
  payForSearch(text, separator, budget);
  const pieces: string[] = [];
  let start = 0;
  while (pieces.length + 1 !== limit) {
    const width = separator === '' && (text.codePointAt(start) ?? 0) > 0xffff ? 2 : 1;
    const end = separator === '' ? start + width : text.indexOf(separator, start);
    if (end === -1 || end >= text.length) break;
    budget.spend(4);
    pieces.push(text.slice(start, end));
    start = end + separator.length;
  }
  if (text !== '' || separator !== '') pieces.push(text.slice(start));
  return pieces;
}

function join(pieces: string[], separator: string, budget: Budget): string {
  budget.spendOnText(pieces.reduce((length, piece) => length + piece.length + separator.length, 0));
  return pieces.join(separator);
}

function changeAsciiCase(letters: RegExp, change: (text: string) => string): Builtin {
  return builtin(['string'], ([text], budget) => {
    if (!/[\u0080-\uffff]/.test(text)) return change(text);
    budget.spend(2 * text.length);
    return text.replace(letters, change);
  });
}

function recode(change: (text: string) => string, stepsPerCharacter: number): Builtin {
  return builtin(['value'], ([value], budget) => {
    const text = toText(value, budget);
    budget.spend(4 + stepsPerCharacter * text.length);
    try {
      return change(text);
    } catch {
      throw expressionError('The text is not well-formed.');
    }
  });
}

function pad(side: 'padStart' | 'padEnd'): Builtin {
  return builtin(['string', 'whole number', 'string?'], ([text, length, filler], budget) => {
    budget.spendOnText(Math.max(0, length));
    return text[side](length, filler);
  });
}

export const STRING_FUNCTIONS: Record<string, Builtin> = {
  startsWith: builtin(['string', 'string'], ([text, part]) => text.startsWith(part)),
  endsWith: builtin(['string', 'string'], ([text, part]) => text.endsWith(part)),
  matches: builtin(['string', 'string'], ([text, source], budget) =>
    patternFor(source, text.length, budget).test(text),
  ),
  extract: builtin(['string', 'string'], ([text, source], budget) => {
    const matcher = patternFor(source, 4 * text.length + 20, budget).matcher(text);
    budget.spend(matcher.groupCount() ** 2 * text.length);
    return matcher.find() ? matcher.group(Math.min(1, matcher.groupCount())) : null;
  }),
  lowerAscii: changeAsciiCase(/[A-Z]+/g, (text) => text.toLowerCase()),
  upperAscii: changeAsciiCase(/[a-z]+/g, (text) => text.toUpperCase()),
  lower: recode((text) => text.toLowerCase(), 1),
  upper: recode((text) => text.toUpperCase(), 1),
  trim: builtin(['string'], ([text]) => text.trim()),
  padStart: pad('padStart'),
  padEnd: pad('padEnd'),
  split: builtin(['string', 'string', 'whole number?'], ([text, separator, limit = -1], budget) =>
    split(text, separator, limit, budget),
  ),
  join: builtin(['list', 'string?'], ([items, separator = ''], budget) => {
    const pieces = items.map((item) => toText(item, budget));
    return join(pieces, separator, budget);
  }),
  replace: builtin(['string', 'string', 'string', 'whole number?'], ([text, from, to, count = -1], budget) => {
    if (from === '') throw expressionError('replace() needs some text to look for.');
    return join(split(text, from, count < 0 ? -1 : count + 1, budget), to, budget);
  }),
  substring: builtin(['string', 'whole number', 'whole number?'], ([text, start, end], budget) => {
    if (start < 0 || (end ?? start) < start) throw expressionError('substring() needs 0 <= start <= end.');
    return sliceText(text, start, end, budget);
  }),
  charAt: builtin(['string', 'whole number'], ([text, index], budget) => characters(text, budget)[index] ?? ''),
  urlEncode: recode(encodeURIComponent, 2),
  urlDecode: recode(decodeURIComponent, 1),
};

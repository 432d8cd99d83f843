// The way in and the way out for JSON text that Braid does not itself store.
import { exported, numberFrom, WRITTEN_MARK } from './exact.js';
import type { Json } from './json.js';

/** Each number that a double may write in another way, with the character before it. It also matches inside strings. */
const MAY_BE_EXACT = /(^|[\s:,[])(-0|-?(?:\d+\.\d*0|0\.0{6}\d+|[\d.]{16}[\d.]*|[\d.]+[eE][+-]?\d+))(?=[\s,\]}]|$)/g;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;

// A quote inside a string follows a backslash, so in valid JSON these patterns match only what they are named for.
const MAY_HAVE_MARK = /\\u[dD]800"|\ud800"/;
const KEY_OF_MARKS = /([{,]\s*")((?:\\u[dD]800|\ud800)+"\s*:)/g;
const ESCAPED_KEY = /([{,]")\\ud800((?:\\ud800)+":)/g;
const EXACT = /\{"\\ud800":"([\w.+-]+)"\}/g;

function withExactNumbers(json: string): string {
  // The text is valid by now, so its quotes alone tell what is inside a string.
  let inString = false;
  let scanned = 0;
  return json.replace(MAY_BE_EXACT, (all, before: string, digits: string, offset: number) => {
    if (typeof numberFrom(digits) === 'number') return all;
    for (; scanned < offset; scanned++) {
      const code = json.charCodeAt(scanned);
      if (code === BACKSLASH) scanned++;
      else if (code === QUOTE) inString = !inString;
    }
    return inString ? all : `${before}{"${WRITTEN_MARK}":"${digits}"}`;
  });
}

/** `JSON.parse`, except that a number whose text a double would change is kept as an exact number. */
export function parseJson(text: string): Json {
  const value = JSON.parse(text) as Json;
  const escaped = MAY_HAVE_MARK.test(text) ? text.replace(KEY_OF_MARKS, `$1${WRITTEN_MARK}$2`) : text;
  const json = withExactNumbers(escaped);
  return json.length === text.length ? value : (JSON.parse(json) as Json);
}

/** YAML also has numbers such as `0x1F`, `+1.5`, `.5` and `5.`, which JSON does not. */
function jsonNumber(digits: string): string {
  if (/^0[xo]/.test(digits)) return `${Number(digits)}`;
  return digits
    .replace(/^\+?(-?)0*(\d*)/, (_all, sign: string, whole: string) => sign + (whole || '0'))
    .replace(/\.(?!\d)/, '');
}

/** The counterpart of `parseJson`: `JSON.stringify`, except that an exact number is written with its own digits. */
export function stringifyJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (!json.includes(WRITTEN_MARK)) return json;
  return json.replace(EXACT, (_all, digits: string) => jsonNumber(digits)).replace(ESCAPED_KEY, '$1$2');
}

/** Reads JSON that Braid stored as an ordinary value, for a caller. */
export function readExported(json: string): unknown {
  const value: unknown = JSON.parse(json);
  return json.includes(WRITTEN_MARK) ? exported(value) : value;
}

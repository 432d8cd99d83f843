import type { Json } from './json.js';

const MAY_LOSE_DIGITS = /(?:^|[\s:,[])-?\d(?:\d{15}|[\d.]*[eE]\+?\d{3})/;
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]{4,}/g;

function fitsDouble(number: string): boolean {
  return /[.eE]/.test(number) ? Number.isFinite(Number(number)) : Number.isSafeInteger(Number(number));
}

/** `JSON.parse`, except that an integer too long for a double, such as a 64-bit id, is kept as a string. */
export function parseJson(text: string): Json {
  const value = JSON.parse(text) as Json;
  if (!MAY_LOSE_DIGITS.test(text)) return value;

  // The text is valid by now, so its quotes alone tell what is inside a string.
  let inString = false;
  const quoted = text.replace(ESCAPE_QUOTE_OR_NUMBER, (token) => {
    if (token === '"') inString = !inString;
    else if (!inString && !fitsDouble(token)) return `"${token}"`;
    return token;
  });
  return quoted.length === text.length ? value : (JSON.parse(quoted) as Json);
}

/** A shorter piece of base64 would turn up in ordinary text by chance. */
const SHORTEST_BASE64 = 6;
const BASE64_VARIANTS: Record<string, string> = { '+': '(?:[+-]|%2[bB])', '/': '(?:[/_]|%2[fF]|\\\\/)' };

const hex = (code: number, width: number): string => code.toString(16).padStart(width, '0');
const anyCaseHex = (code: number, width: number): string =>
  hex(code, width).replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
const units = (text: string): number[] => text.split('').map((unit) => unit.charCodeAt(0));
const literal = (text: string): string =>
  units(text)
    .map((unit) => `\\u${hex(unit, 4)}`)
    .join('');

/** Encoders disagree on which characters to escape, so each character may be in any form. */
function characterPattern(character: string): string {
  if (/[a-z\d]/i.test(character)) return character;
  const bytes = Buffer.from(character);
  const forms = new Set([
    [...bytes].map((byte) => `%(?:25)?${anyCaseHex(byte, 2)}`).join(''),
    units(character)
      .map((unit) => `\\\\u${anyCaseHex(unit, 4)}`)
      .join(''),
    literal(character === '/' ? '\\/' : JSON.stringify(character).slice(1, -1)),
    literal(character === ' ' ? '+' : bytes.toString('latin1')),
    literal(character),
  ]);
  return `(?:${[...forms].join('|')})`;
}

/** Inside longer base64, as in `Basic user:secret`, the secret starts at one of three offsets. */
function base64Patterns(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const inside = [0, 1, 2].map((offset) => {
    const encoded = Buffer.concat([Buffer.alloc(offset), bytes]).toString('base64');
    return encoded.slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3));
  });
  const alone = bytes.toString('base64');
  return [alone, ...inside.filter((form) => form.length >= SHORTEST_BASE64)].map((form) =>
    form.replace(/[+/]/g, (sign) => BASE64_VARIANTS[sign] ?? sign),
  );
}

/** Finds the secrets as they are, URL-encoded, JSON-escaped or in base64. */
export function secretPattern(secrets: string[]): RegExp {
  const longestFirst = secrets.toSorted((first, second) => second.length - first.length);
  const forms = longestFirst.flatMap((secret) => [
    Array.from(secret, characterPattern).join(''),
    ...base64Patterns(secret),
  ]);
  return new RegExp(forms.join('|'), 'g');
}

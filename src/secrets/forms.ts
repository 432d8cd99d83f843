/** A shorter piece of base64 would turn up in ordinary text by chance. */
const SHORTEST_BASE64 = 6;
const URL_SAFE_BASE64: Record<string, string> = { '+': '-', '/': '_' };

const hex = (code: number, width: number): string => code.toString(16).padStart(width, '0');
const anyCaseHex = (code: number, width: number): string =>
  hex(code, width).replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
const units = (text: string): number[] => text.split('').map((unit) => unit.charCodeAt(0));
const literal = (text: string): string =>
  units(text)
    .map((unit) => `\\u${hex(unit, 4)}`)
    .join('');

/** Each level of JSON doubles a backslash. */
const BACKSLASH = '\\\\{1,2}';
/** The start of an XML reference, which may itself be escaped as XML or as JSON. */
const AMPERSAND = `(?:&|${BACKSLASH}u0026)(?:amp;)?`;
const XML_NAMES: Record<string, string> = { '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot', "'": 'apos' };

function xmlPattern(character: string): string {
  const code = character.codePointAt(0) as number;
  const references = [`#0{0,4}${code}`, `#[xX]0{0,4}${anyCaseHex(code, 1)}`, XML_NAMES[character] ?? []].flat();
  return `${AMPERSAND}(?:${references.join('|')});`;
}

/** The character as one or two levels of JSON write it, other than by its code. */
function jsonPattern(character: string): string {
  if (character === '"' || character === '/') return `\\\\{1,3}${character}`;
  if (character === '\\') return '\\\\{4}|\\\\{2}';
  const escape = /^"\\(\w)"$/.exec(JSON.stringify(character))?.[1];
  return escape === undefined ? literal(character) : BACKSLASH + escape;
}

/** Encoders disagree on which characters to escape, so each character may be in any form. */
function characterPattern(character: string): string {
  if (/[a-z\d]/i.test(character)) return character;
  const bytes = Buffer.from(character);
  const forms = new Set([
    [...bytes].map((byte) => `%(?:25)?${anyCaseHex(byte, 2)}`).join(''),
    xmlPattern(character),
    units(character)
      .map((unit) => `${BACKSLASH}u${anyCaseHex(unit, 4)}`)
      .join(''),
    jsonPattern(character),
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
    form.replace(/[+/]/g, (sign) => `(?:${URL_SAFE_BASE64[sign]}|${characterPattern(sign)})`),
  );
}

/** A pattern with no groups, for the secret as it is, escaped for URLs, JSON or XML up to twice, or in base64. */
export function formsOf(secret: string): string {
  return [Array.from(secret, characterPattern).join(''), ...base64Patterns(secret)].join('|');
}

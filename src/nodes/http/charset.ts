import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { createMultibyteEncoder } from '@exodus/bytes/multi-byte.js';
import { createSinglebyteEncoder } from '@exodus/bytes/single-byte.js';
import { utf16fromString } from '@exodus/bytes/utf16.js';
import { utf8fromString } from '@exodus/bytes/utf8.js';
import { invalidInput } from './failure.js';

/** Gives the bytes of a text, or refuses it. `what` names the text in the error. */
export type Encode = (text: string, what: string) => Uint8Array;

const MULTI_BYTE = new Set(['big5', 'euc-jp', 'euc-kr', 'gb18030', 'gbk', 'iso-2022-jp', 'shift_jis']);
/** Browsers read these ISO charsets as their Windows supersets. A server may not, and would then misread `€`. */
const ISO_WITHIN: Record<string, string> = { '1252': 'iso-8859-1', '1254': 'iso-8859-9', '874': 'iso-8859-11' };

function asciiFromString(text: string): Uint8Array {
  if (/\P{ASCII}/u.test(text)) throw new TypeError('The text is not ASCII.');
  return Buffer.from(text);
}

function encoderOf(label: string): ((text: string) => Uint8Array) | undefined {
  const name = normalizeEncoding(label);
  if (name === null || name === 'replacement') return undefined;
  if (name === 'utf-8') return utf8fromString;
  if (/ascii|^ansi/.test(label)) return asciiFromString;
  if (name.startsWith('utf-16')) {
    // Plain `utf-16` does not say the byte order, so a mark must.
    const mark = label === name ? '' : '\uFEFF';
    if (name === 'utf-16be') return (text) => utf16fromString(mark + text, 'uint8-be');
    return (text) => utf16fromString(mark + text, 'uint8-le');
  }
  if (MULTI_BYTE.has(name)) return createMultibyteEncoder(name);
  const page = name.replace('windows-', '');
  return createSinglebyteEncoder(label.includes(page) ? name : (ISO_WITHIN[page] ?? name));
}

/** `lenient`: text that would be refused goes in UTF-8, as 0.1.0 sent all text. */
export function encoding(charset = 'utf-8', lenient = false): Encode {
  const encode = encoderOf(charset.toLowerCase());
  return (text, what) => {
    try {
      if (encode) return encode(text);
    } catch {
      // The cause is worked out below.
    }
    if (lenient) return Buffer.from(text);
    if (!encode) throw invalidInput(`The content-type names the unknown charset "${charset}".`);
    if (!text.isWellFormed())
      throw invalidInput(`${what} holds half of a character, such as an emoji that was cut, and cannot be sent.`);
    throw invalidInput(`${what} holds a character that ${charset} lacks. Name charset=utf-8 in the content-type.`);
  };
}

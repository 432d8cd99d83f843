import { isUtf8 } from 'node:buffer';
import { promisify } from 'node:util';
import { brotliDecompress, unzip } from 'node:zlib';
import { BraidError, messageOf } from '../../values/errors.js';
import { parseJson } from '../../values/json-text.js';
import { own, type Json } from '../../values/json.js';
import { fitsLimit, LIMITS, valueTooLarge } from '../../values/limits.js';
import type { Response } from './call.js';
import type { HttpOutput } from './contract.js';

const DECOMPRESS = { gzip: promisify(unzip), deflate: promisify(unzip), br: promisify(brotliDecompress) };
const UTF8 = new TextDecoder();
const JSON_TYPE = /^[^;]*[/+]json\s*(;|,|$)/i;
const TEXT_TYPE = /^text\/|^[^;]*[/+](json|xml)\s*(;|,|$)/i;

export async function decompressed(bytes: Buffer, encoding: string): Promise<Buffer> {
  const decompress = own(DECOMPRESS, encoding.toLowerCase());
  if (bytes.length === 0 || /^identity$/i.test(encoding)) return bytes;
  if (!decompress) throw new BraidError('BAD_RESPONSE', `The response has the unknown encoding "${encoding}".`);
  try {
    return await decompress(bytes, { maxOutputLength: LIMITS.valueBytes });
  } catch (error) {
    if (error instanceof RangeError) throw valueTooLarge('The response');
    throw new BraidError('BAD_RESPONSE', `The response is not valid ${encoding}: ${messageOf(error)}.`);
  }
}

function decoderFor(contentType: string): typeof UTF8 {
  const charset = /charset="?(?!utf-8)([\w:.-]+)/i.exec(contentType)?.[1];
  try {
    return charset === undefined ? UTF8 : new TextDecoder(charset);
  } catch {
    return UTF8; // The label names no charset.
  }
}

/** The call has had its effect, so it must not fail for a body that is empty, labelled wrongly or nested too deeply. */
function jsonOrText(text: string): Json {
  try {
    const value = parseJson(text);
    return fitsLimit(value, Infinity) ? value : text;
  } catch {
    return text;
  }
}

export function bodyOf({ headers, bytes }: Response, parse: boolean): Pick<HttpOutput, 'body' | 'body_encoding'> {
  const contentType = headers['content-type'] ?? '';
  // Read as text, a PDF or an image would lose bytes in silence.
  if (!TEXT_TYPE.test(contentType) && !isUtf8(bytes))
    return { body: bytes.toString('base64'), body_encoding: 'base64' };
  const text = decoderFor(contentType).decode(bytes);
  return { body: parse && JSON_TYPE.test(contentType) ? jsonOrText(text) : text };
}

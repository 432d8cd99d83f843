import { promisify } from 'node:util';
import { brotliDecompress, unzip } from 'node:zlib';
import { BraidError, messageOf } from '../../definition/errors.js';
import { parseJson } from '../../definition/json-text.js';
import { own, type Json } from '../../definition/json.js';
import { LIMITS, valueTooLarge } from '../../definition/limits.js';
import type { Response } from './call.js';

const DECOMPRESS = { gzip: promisify(unzip), deflate: promisify(unzip), br: promisify(brotliDecompress) };
const UTF8 = new TextDecoder();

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

export function bodyOf({ headers, bytes }: Response, parse: boolean): Json {
  const contentType = headers['content-type'] ?? '';
  const text = decoderFor(contentType).decode(bytes);
  if (!parse || !/^[^;]*[/+]json\s*(;|,|$)/i.test(contentType)) return text;
  try {
    return parseJson(text);
  } catch {
    // The call has had its effect, so it must not fail for a body that is empty or labelled wrongly.
    return text;
  }
}

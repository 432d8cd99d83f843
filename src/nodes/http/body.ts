import { isUtf8 } from 'node:buffer';
import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { decompressed } from '../../values/compression.js';
import { BraidError } from '../../values/errors.js';
import { parseJson } from '../../values/json-text.js';
import type { Json } from '../../values/json.js';
import { fitsLimit, LIMITS, valueTooLarge } from '../../values/limits.js';
import { charsetOf, decodeText } from '../../values/text.js';
import type { Response } from './call.js';
import type { HttpOutput } from './contract.js';

const JSON_TYPE = /^[^;]*[/+]json\s*(;|,|$)/i;
const TEXT_TYPE = /^text\/|^[^;]*[/+](json|xml|csv|(x-)?(yaml|ndjson|javascript|www-form-urlencoded))\s*(;|,|$)/i;

export const badResponse = (problem: string): BraidError => new BraidError('BAD_RESPONSE', `The response ${problem}.`);

export async function plainBytes(bytes: Buffer, contentEncoding: string): Promise<Buffer> {
  const plain = await decompressed(bytes, contentEncoding, LIMITS.valueBytes, badResponse);
  if (!plain) throw valueTooLarge('The response');
  return plain;
}

function textOf(bytes: Buffer, contentType: string): string | undefined {
  const label = charsetOf(contentType);
  // A label such as `binary` names no charset.
  const charset = (label && normalizeEncoding(label)) || 'utf-8';
  if (TEXT_TYPE.test(contentType)) return decodeText(bytes, charset);
  // Some servers add a charset to every type, also to a PDF's. Such a body keeps all its bytes, a byte order mark too.
  if (!isUtf8(bytes)) return undefined;
  return charset === 'utf-8' ? bytes.toString() : decodeText(bytes, charset);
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

export function bodyOf(
  { headers, bytes }: Response,
  parse: boolean,
  lenient: boolean,
): Pick<HttpOutput, 'body' | 'body_encoding'> {
  const contentType = headers['content-type'] ?? '';
  let text = textOf(bytes, contentType);
  // The later tasks of a run that 0.1.0 began count on text here.
  if (lenient && TEXT_TYPE.test(contentType)) text ??= bytes.toString();
  if (text === undefined) return { body: bytes.toString('base64'), body_encoding: 'base64' };
  return { body: parse && JSON_TYPE.test(contentType) ? jsonOrText(text) : text };
}

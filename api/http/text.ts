import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { BraidError } from '../../src/values/errors.js';
import { decodeText } from '../../src/values/text.js';

export const invalidBody = (message: string): BraidError => new BraidError('INVALID_BODY', message);

/** The text of a body or a field, which `what` names in the error. */
export function requiredText(bytes: Uint8Array, charset: string | undefined, what: string): string {
  const text = decodeText(bytes, charset);
  if (text !== undefined) return text;
  if (charset === undefined)
    throw invalidBody(`${what} is not UTF-8 text. Name its charset in the content type, as in "; charset=iso-8859-1".`);
  throw invalidBody(
    normalizeEncoding(charset) ? `${what} is not ${charset} text.` : `The charset "${charset}" is unknown.`,
  );
}

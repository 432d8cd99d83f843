import { createHash } from 'node:crypto';
import type { FileValue } from '../../values/file.js';
import type { Encode } from './charset.js';
import type { Field } from './form.js';
import { headerValue } from './headers.js';

/** Bytes, or a file whose bytes go in its place. */
export type Piece = Uint8Array | FileValue;

/** As browsers write a name. */
const quoted = (name: string): string => `"${name.replace(/["\r\n]/g, encodeURIComponent)}"`;

/**
 * `FormData` would choose a random boundary, but a server compares the attempts under one idempotency key byte by byte.
 * This boundary is a hash of the fields, so it is the same each time, and no field can be made to hold it.
 */
export function multipart(fields: Field[], encode: Encode): { boundary: string; pieces: Piece[] } {
  const boundary = `braid-${createHash('sha256').update(JSON.stringify(fields)).digest('hex').slice(0, 40)}`;
  const pieces = fields.flatMap(([name, value]): Piece[] => {
    const what = `The field "${name}"`;
    const head = encode(`--${boundary}\r\nContent-Disposition: form-data; name=${quoted(name)}`, what);
    if (typeof value === 'string') return [head, encode(`\r\n\r\n${value}\r\n`, what)];
    const type = Buffer.from(`\r\nContent-Type: ${headerValue('Content-Type', value.type)}\r\n\r\n`, 'latin1');
    return [head, encode(`; filename=${quoted(value.name)}`, what), type, value, Buffer.from('\r\n')];
  });
  return { boundary, pieces: [...pieces, Buffer.from(`--${boundary}--\r\n`)] };
}

import { createHash } from 'node:crypto';
import { BraidError } from '../values/errors.js';

export const UUID = /^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$/;

/** Schedules and callers hold the ids that come from this, so it can never change. */
const NAMESPACE = Buffer.from('6f1d3c0a8b5e4f27a94c2d7e51b0c8f3', 'hex');

/** A version 5 UUID. */
export function idFromName(name: string): string {
  const bytes = createHash('sha1').update(NAMESPACE).update(name.normalize()).digest();
  bytes.writeUInt8((bytes.readUInt8(6) & 0x0f) | 0x50, 6);
  bytes.writeUInt8((bytes.readUInt8(8) & 0x3f) | 0x80, 8);
  return bytes.toString('hex', 0, 16).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** An id that is given beside a file. */
export function checkedId(id: string | undefined): string | undefined {
  if (id === undefined || UUID.test(id)) return id?.toLowerCase();
  throw new BraidError('INVALID_INPUT', `The id "${id}" is not a UUID.`);
}

import type { BraidError } from './errors.js';
import { isObject } from './json.js';
import { inMib, limitError, LIMITS } from './limits.js';

/** Stands for bytes in the store. Its id is signed together with the other fields, so none of them can be changed. */
export type FileValue = { id: string; name: string; type: string; size: number };

export const FILE_ID_PREFIX = 'file_';
export const FILE_ID_PATTERN = `${FILE_ID_PREFIX}[0-9a-f]{64}`;
export const FILE_ID = new RegExp(`^${FILE_ID_PATTERN}$`);

export type FileSource = AsyncIterable<Uint8Array> | Uint8Array | string;

export interface Files {
  /** Text is saved as UTF-8. The same bytes, name and type give the same value. An error of `source` is passed on. */
  save(source: FileSource, about: { name: string; type: string }): Promise<FileValue>;
  /** Reads the bytes piece by piece, as they are asked for. */
  open(file: FileValue): AsyncIterable<Uint8Array>;
  /** True only for a value that `save` gave, on this store. Data that only looks like one is not a file. */
  isFile(value: unknown): value is FileValue;
}

/** Whether the value has a file's shape. Only `Files.isFile` can tell that it is genuine. */
export function looksLikeFile(value: unknown): value is FileValue {
  if (!isObject(value)) return false;
  const { id, name, type, size } = value;
  const hasFields = typeof name === 'string' && typeof type === 'string' && Number.isSafeInteger(size);
  return hasFields && typeof id === 'string' && FILE_ID.test(id) && Object.keys(value).length === 4;
}

/** All that looks like a file, anywhere in the value. */
export function filesIn(value: unknown, found: FileValue[] = []): FileValue[] {
  if (looksLikeFile(value)) found.push(value);
  else if (typeof value === 'object' && value !== null) for (const part of Object.values(value)) filesIn(part, found);
  return found;
}

export function fileTooLarge(name: string): BraidError {
  return limitError(`The file "${name}" is larger than the limit for one file, ${inMib(LIMITS.storedFileBytes)}.`);
}

// Runs in Temporal's sandbox.
import { z } from 'zod';
import { FILE_ID_PATTERN, type FileValue } from '../values/file.js';
import { isObject } from '../values/json.js';

export type { Files, FileValue } from '../values/file.js';

/** The shape of a file, for a node's contract. Only `files.isFile` can tell that a value of this shape is genuine. */
export const fileSchema = z.strictObject({
  id: z.string().regex(new RegExp(`^${FILE_ID_PATTERN}$`)),
  name: z.string(),
  type: z.string(),
  size: z.int().min(0),
});

export function looksLikeFile(value: unknown): value is FileValue {
  return isObject(value) && typeof value['size'] === 'number' && fileSchema.safeParse(value).success;
}

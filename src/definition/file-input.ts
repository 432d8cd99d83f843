// `type: file` in an input's schema. It is written out as plain JSON Schema, which models and clients can read.
import { FILE_ID } from '../values/file.js';
import { isObject, type JsonObject } from '../values/json.js';

/** Marks a schema that said `type: file`. The `x-` keywords of a user's schema are dropped, so none can clash. */
export const FILE_MARK = 'x-file';

export const FILE_SHAPE = {
  properties: {
    id: { type: 'string', pattern: FILE_ID.source },
    name: { type: 'string' },
    type: { type: 'string' },
    size: { type: 'integer', minimum: 0 },
  },
  required: ['id', 'name', 'type', 'size'],
  additionalProperties: false,
} satisfies JsonObject;

/** A user's own `properties` are kept, since they can narrow a file's name, type or size. */
export function withFileType(schema: JsonObject): JsonObject {
  const { type, properties } = schema;
  const types = [type ?? []].flat();
  if (!types.includes('file')) return schema;
  const others = types.filter((name) => name !== 'file');
  if (others.includes('object')) return { ...schema, type: others };
  return {
    ...schema,
    ...FILE_SHAPE,
    type: others.length > 0 ? ['object', ...others] : 'object',
    properties: { ...FILE_SHAPE.properties, ...(isObject(properties) && properties) },
    [FILE_MARK]: true,
  };
}

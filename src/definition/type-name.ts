import { isObject, type Json } from '../values/json.js';

/** A JSON Schema's type, as a table of fields shows it. */
export function typeName(schema: Json): string {
  if (!isObject(schema)) return 'any';
  const { anyOf, $ref, type = $ref ? 'object' : 'any' } = schema;
  const types = Array.isArray(anyOf) ? anyOf.map(typeName) : ([type].flat() as string[]);
  return [...new Set(types)].join(' or ');
}

import { isObject, type Json, type JsonObject } from '../values/json.js';

const ONE = ['items', 'contains', 'additionalProperties', 'propertyNames', 'not', 'if', 'then', 'else'];
const MANY = ['properties', 'dependentSchemas', 'prefixItems', 'allOf', 'anyOf', 'oneOf'];

/** A copy of a JSON Schema in which each schema directly inside it is changed. */
export function mapSubschemas(schema: JsonObject, change: (inner: Json, keys: [string, string?]) => Json): JsonObject {
  const changed = { ...schema };
  for (const [keyword, value] of Object.entries(schema)) {
    if (ONE.includes(keyword)) changed[keyword] = change(value, [keyword]);
    else if (!MANY.includes(keyword)) continue;
    else if (Array.isArray(value)) changed[keyword] = value.map((inner, index) => change(inner, [keyword, `${index}`]));
    else if (isObject(value)) {
      changed[keyword] = Object.fromEntries(
        Object.entries(value).map(([key, inner]) => [key, change(inner, [keyword, key])]),
      );
    }
  }
  return changed;
}

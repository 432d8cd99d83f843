import { parseJson } from '../../src/values/json-text.js';
import { isObject, type Json, type JsonObject } from '../../src/values/json.js';
import { Problem } from '../api/request.js';
import type { Fields } from '../ui/form.js';

/** An input's field is `input NAME`, so this name is no input's. */
export const OTHERS = 'others';

export const fieldOf = (name: string): string => `input ${name}`;

export function typesOf(schema: JsonObject): string[] {
  return [schema['type']].flat().filter((type) => typeof type === 'string');
}

/** The values to pick from, for an input that has only a few. Each is in its field as JSON. */
export function choicesOf(schema: JsonObject): Json[] | undefined {
  if (Array.isArray(schema['enum'])) return schema['enum'];
  return schema['type'] === 'boolean' ? [true, false] : undefined;
}

function refusal(path: string, message: string): Problem {
  return new Problem(message, 400, [{ path, message }]);
}

function valueOf(name: string, schema: JsonObject, text: string): Json {
  const types = typesOf(schema).filter((type) => type !== 'null');
  if (types.join() === 'string' && !choicesOf(schema)) return text;
  try {
    return parseJson(text);
  } catch (error) {
    const takesText = types.length === 0 || types.includes('string');
    if (takesText && !/^\s*[[{]/.test(text)) return text;
    if (!types.every((type) => type === 'number' || type === 'integer') || takesText)
      throw refusal(name, `This is not valid JSON: ${(error as Error).message}`);
    throw refusal(name, 'Write a number, such as 12 or 0.5.');
  }
}

/** A run's input from the form. A blank field is left out, so that its default applies. */
export function inputFrom(inputs: Record<string, JsonObject>, field: Fields): JsonObject {
  const others = valueOf('Other inputs', { type: 'object' }, field(OTHERS).trim() || '{}');
  if (!isObject(others)) throw refusal('Other inputs', 'Write a JSON object, such as {"name": "value"}.');
  const filled = Object.entries(inputs).filter(([name]) => field(fieldOf(name)) !== '');
  const named = filled.map(([name, schema]) => [name, valueOf(name, schema, field(fieldOf(name)))] as const);
  return { ...others, ...Object.fromEntries(named) };
}

import { FILE_MARK } from '../../src/definition/file-input.js';
import { LIMITS, inMib } from '../../src/values/limits.js';
import { parseJson } from '../../src/values/json-text.js';
import { isObject, type Json, type JsonObject } from '../../src/values/json.js';
import { Problem, request } from '../api/request.js';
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

/** Whether the input is picked from the disk: it is one file, or a list of them. */
export function pickerOf(schema: JsonObject): 'file' | 'files' | undefined {
  if (schema[FILE_MARK]) return 'file';
  return isObject(schema['items']) && schema['items'][FILE_MARK] ? 'files' : undefined;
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
  const filled = Object.entries(inputs).filter(([name, schema]) => !pickerOf(schema) && field(fieldOf(name)) !== '');
  const named = filled.map(([name, schema]) => [name, valueOf(name, schema, field(fieldOf(name)))] as const);
  return { ...others, ...Object.fromEntries(named) };
}

async function upload(name: string, file: File): Promise<Json> {
  if (file.size > LIMITS.storedFileBytes)
    throw refusal(name, `A file can have at most ${inMib(LIMITS.storedFileBytes)}.`);
  // A slice has no type, so the server goes by the name. On Windows, a browser gives a CSV file the type of Excel's.
  const response = await request(`files?name=${encodeURIComponent(file.name)}`, { method: 'POST', body: file.slice() });
  return (await response.json()) as Json;
}

/** Uploads the files that were picked, and gives the inputs that they make. */
export async function uploadedInputs(inputs: Record<string, JsonObject>, data: FormData): Promise<JsonObject> {
  const uploaded: [string, Json][] = [];
  for (const [name, schema] of Object.entries(inputs)) {
    // A picker that was left blank gives one file with no name.
    const picked = data.getAll(fieldOf(name)).filter((file): file is File => file instanceof File && file.name !== '');
    const files = await Promise.all(picked.map((file) => upload(name, file)));
    if (files[0]) uploaded.push([name, pickerOf(schema) === 'files' ? files : files[0]]);
  }
  return Object.fromEntries(uploaded);
}

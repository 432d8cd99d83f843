import type { FileValue } from '../../values/file.js';
import type { Json, JsonObject } from '../../values/json.js';
import type { Encode } from './charset.js';
import { invalidInput } from './failure.js';

export type Field = [name: string, value: string | FileValue];
export type IsFile = (value: unknown) => value is FileValue;

/**
 * Nested values are named `a[b][0]`, as form APIs expect. A list repeats a name that ends in `[]`, and with `repeats`
 * any name at the top, unless its items are nested and need their index.
 */
export function fieldsOf(form: JsonObject, isFile: IsFile, repeats = false): Field[] {
  const isNested = (value: Json): boolean => typeof value === 'object' && value !== null && !isFile(value);
  const walk = (name: string, value: Json, mayRepeat: boolean): Field[] => {
    if (value === null) return [];
    if (typeof value !== 'object') return [[name, String(value)]];
    if (isFile(value)) return [[name, value]];
    if (Array.isArray(value) && (name.endsWith('[]') || (mayRepeat && !value.some(isNested))))
      return value.flatMap((item) => walk(name, item, false));
    return Object.entries(value).flatMap(([key, part]) => walk(nestedName(name, key), part, false));
  };
  return Object.entries(form).flatMap(([name, value]) => walk(name, value, repeats));
}

/** The key `ids[]` under `a` is `a[ids][]`. */
function nestedName(name: string, key: string): string {
  if (name === '') return key;
  return key.endsWith('[]') ? `${name}[${key.slice(0, -2)}][]` : `${name}[${key}]`;
}

export function strayFile(place: string): Error {
  return invalidInput(
    `${place} is a file, which can be sent only as the whole body, or as a field with content-type: multipart/form-data.`,
  );
}

export function urlEncoded(fields: Field[], encode: Encode): string {
  const escaped = (text: string, name: string): string => {
    if (/^[\w.-]*$/.test(text)) return text;
    return Buffer.from(encode(text, `The field "${name}"`))
      .toString('latin1')
      .replace(/[^\w!'()*.~-]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`);
  };
  const pairs = fields.map(([name, value]) => {
    if (typeof value !== 'string') throw strayFile(`The field "${name}"`);
    return `${escaped(name, name)}=${escaped(value, name)}`;
  });
  return pairs.join('&');
}

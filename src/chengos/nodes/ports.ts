import { z } from 'zod';
import type { Json } from '../../values/json.js';

/** An optional port that takes any JSON, without walking it. */
export function anyValue(description: string): z.ZodOptional<z.ZodType<Json>> {
  return (z.unknown() as z.ZodType<Json>).optional().describe(description);
}

/** ChengOS spells one choice in several ways, such as `first_match` and `FirstMatch`. */
export function choice<const Names extends [string, ...string[]]>(names: Names): z.ZodType<Names[number]> {
  const plain = (text: string): string => text.toLowerCase().replace(/[_ -]|matches$|match$/g, '');
  const known = (value: unknown): unknown =>
    typeof value === 'string' ? (names.find((name) => plain(name) === plain(value)) ?? value) : value;
  return z.preprocess(known, z.enum(names));
}

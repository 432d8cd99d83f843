// Checks the JSON Schemas under `inputs`. The validator trusts its schema, and ignores a misspelt keyword.
import { RE2JS } from 're2js';
import { z } from 'zod';
import { messageOf } from '../../values/errors.js';
import type { KeyPath } from '../../expressions/compile.js';
import { compilePattern } from '../../expressions/pattern.js';
import { isObject, own, valueAt, type Json, type JsonObject } from '../../values/json.js';
import { LIMITS } from '../../values/limits.js';
import { withFileType } from '../file-input.js';
import { schemaProblems } from '../schema-check.js';
import { mapSubschemas } from '../schema-walk.js';
import type { Report } from './report.js';

const MOST_SCHEMAS = 10_000;
const TYPES = ['string', 'number', 'integer', 'boolean', 'object', 'array', 'null', 'file'] as const;

function all(schema: z.ZodType, names: string): Record<string, z.ZodType> {
  return Object.fromEntries(names.split(' ').map((name) => [name, schema]));
}

const KEYWORDS = {
  type: z.union([z.enum(TYPES), z.array(z.enum(TYPES))], { error: `A type is one of ${TYPES.join(', ')}.` }),
  required: z.array(z.string(), {
    error: 'This lists the keys that an object must have. An input itself is required unless it has a "default".',
  }),
  dependentRequired: z.record(z.string(), z.array(z.string())),
  ...all(z.string(), 'title description format pattern $ref $schema $id $comment contentMediaType contentEncoding'),
  ...all(z.number(), 'minimum maximum exclusiveMinimum exclusiveMaximum multipleOf'),
  ...all(z.int().min(0), 'minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties'),
  ...all(z.boolean(), 'uniqueItems deprecated readOnly writeOnly'),
  ...all(z.array(z.unknown()), 'enum examples prefixItems allOf anyOf oneOf'),
  ...all(z.record(z.string(), z.unknown()), 'properties dependentSchemas $defs definitions'),
  ...all(z.unknown(), 'default const example items contains additionalProperties propertyNames not if then else'),
};

/** Gives the schema with its `$ref`s written out and its patterns in RE2's syntax. */
function compileSchema(root: JsonObject, rootPath: KeyPath, report: Report): JsonObject {
  let count = 0;

  function resolve(reference: string, path: KeyPath): Json {
    const target = reference.startsWith('#/') ? valueAt(root, reference.slice(2).replaceAll('/', '.')) : undefined;
    if (target !== undefined) return target;
    report.add('INVALID_VALUE', path, `"${reference}" names no part of this input's schema, as "#/$defs/NAME" would.`);
    return true;
  }

  function toRe2(pattern: string, path: KeyPath): string {
    try {
      return compilePattern(RE2JS.translateRegExp(pattern)).pattern();
    } catch (error) {
      report.add('INVALID_VALUE', path, `${messageOf(error)} Patterns have no lookaround or backreferences.`);
      return '';
    }
  }

  function compile(given: Json, path: KeyPath, isPlain: boolean): Json {
    if (typeof given === 'boolean') return given;
    if (++count > MOST_SCHEMAS || path.length > LIMITS.nesting) {
      report.fail('LIMIT_EXCEEDED', rootPath, `This schema refers to itself, or has over ${MOST_SCHEMAS} parts.`);
    }
    const entries = Object.entries(report.map(given ?? {}, path) ?? {}).filter(([key]) => !key.startsWith('x-'));
    const fields = report.fields(KEYWORDS, Object.fromEntries(entries), path);
    const kept = entries.filter(
      ([key, value]) => own(fields, key) !== undefined || (value === null && /^(default|const)$/.test(key)),
    );
    const {
      $ref,
      $defs: _defs,
      definitions: _definitions,
      $schema: _dialect,
      $id: _id,
      ...rest
    } = Object.fromEntries(kept);
    const schema = mapSubschemas(rest, (inner, keys) =>
      compile(inner, [...path, ...(keys as string[])], isPlain && (keys[0] === 'properties' || keys[0] === 'items')),
    );
    if (typeof schema['pattern'] === 'string') schema['pattern'] = toRe2(schema['pattern'], [...path, 'pattern']);
    if (schema['uniqueItems'] && !isPlain) {
      report.add(
        'INVALID_VALUE',
        path,
        '"uniqueItems" works only on an input itself and under "properties" and "items".',
      );
    }
    if (typeof $ref !== 'string') return withFileType(schema);
    const referred = compile(resolve($ref, path), [...path, '$ref'], false);
    return withFileType({ ...schema, allOf: [schema['allOf'] ?? [], referred].flat() });
  }

  return compile(root, rootPath, true) as JsonObject;
}

export function compileInputs(inputs: Json, report: Report): Record<string, JsonObject> {
  const compiled = Object.entries(report.map(inputs, ['inputs']) ?? {}).map(([name, given]) => {
    const path = ['inputs', name];
    if (given !== null && !isObject(given))
      report.add('INVALID_VALUE', path, 'This must be a JSON Schema, such as { type: string }.');
    const schema = compileSchema(isObject(given) ? given : {}, path, report);
    // `default: null` is how any input is made optional.
    const fallback = schema['default'] ?? null;
    const [refusal] = fallback === null ? [] : schemaProblems(schema, fallback, name);
    if (refusal)
      report.add('INVALID_VALUE', [...path, 'default'], `The default does not fit its schema. ${refusal.message}`);
    return [name, schema] as const;
  });
  return Object.fromEntries(compiled);
}

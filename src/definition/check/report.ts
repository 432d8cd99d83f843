import type { z } from 'zod';
import { problemsError, type Problem } from '../../values/errors.js';
import type { KeyPath } from '../../expressions/compile.js';
import { describeValue } from '../../expressions/values.js';
import { isObject, own, type Json, type JsonObject } from '../../values/json.js';
import { suggest } from '../../values/nearest.js';
import { parseWith } from '../schema-parse.js';

export interface Position {
  line?: number;
  column?: number;
}

export interface Document {
  value: Json;
  /** Where the path is, or the nearest part around it that the file has. */
  locate(path: KeyPath): Position;
}

const MOST_PROBLEMS = 100;

export type Fields<Shape extends Record<string, z.ZodType>> = { [Key in keyof Shape]?: z.output<Shape[Key]> };

/** Gathers a file's problems, so that they can be reported together. */
export class Report {
  private readonly problems: Problem[] = [];

  constructor(
    private readonly document: Document,
    private readonly file?: string,
  ) {}

  add(code: string, path: KeyPath, message: string): void {
    const problem = { code, path: path.join('.'), message, file: this.file, ...this.document.locate(path) };
    if (this.problems.some((other) => other.path === problem.path && other.message === message)) return;
    if (this.problems.push(problem) === MOST_PROBLEMS) this.throwIfAny();
  }

  /** For a problem that leaves nothing else worth checking. */
  fail(code: string, path: KeyPath, message: string): never {
    this.add(code, path, message);
    throw this.error();
  }

  throwIfAny(): void {
    if (this.problems.length > 0) throw this.error();
  }

  map(value: Json, path: KeyPath): JsonObject | undefined {
    if (isObject(value)) return value;
    this.add('INVALID_VALUE', path, `This must be a map of names and values, but is ${describeValue(value)}.`);
    return undefined;
  }

  /** Checks each key by itself, so that a bad one hides no other. A key with no value counts as not set. */
  fields<Shape extends Record<string, z.ZodType>>(
    shape: Shape,
    value: Json,
    path: KeyPath,
    required: (keyof Shape & string)[] = [],
  ): Fields<Shape> {
    const given = this.map(value, path);
    const fields: Record<string, unknown> = {};
    for (const [key, entry] of Object.entries(given ?? {})) {
      const schema = own(shape, key);
      if (!schema)
        this.add('UNKNOWN_KEY', [...path, key], `There is no key "${key}".${suggest(key, Object.keys(shape))}`);
      if (!schema || entry === null) continue;
      const { data, error } = parseWith(schema, entry);
      if (!error) fields[key] = data;
      for (const issue of error?.issues ?? []) {
        const code = issue.code === 'too_big' ? 'LIMIT_EXCEEDED' : 'INVALID_VALUE';
        this.add(code, [...path, key, ...issue.path.map(String)], issue.message);
      }
    }
    for (const key of required) {
      if (given && (given[key] ?? null) === null) this.add('MISSING_KEY', path, `"${key}" is required.`);
    }
    return fields as Fields<Shape>;
  }

  private error(): Error {
    const inFileOrder = this.problems.toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0));
    return problemsError('INVALID_WORKFLOW', inFileOrder);
  }
}

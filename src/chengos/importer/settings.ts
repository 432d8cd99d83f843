// A node's saved settings, and the values that edges and the run's input put in their place.
import { escapeExpressions } from '../../expressions/compile.js';
import { asText, type Json } from '../../values/json.js';
import { parsedIfJson } from './json-in-text.js';
import type { PortKind } from './node-types.js';

/** Expressions have a limit, and a longer setting is kept out of them. */
const LONGEST_QUOTED = 50_000;

/** What one input can be, best first: the first of `live` that is not null, else what was saved. */
export interface Setting {
  live: string[];
  saved?: Json;
}

export type Settings = Map<string, Setting>;

/** The editor's forms save these under an input that nobody filled in. */
export function isPlaceholder(value: Json | undefined): boolean {
  if (typeof value === 'object' && value !== null) return Object.keys(value).length === 0;
  return value === undefined || value === null || value === '';
}

export function savedValue(value: Json, kind: PortKind): Json {
  if (kind === 'text') return asText(value);
  if (kind === 'json') return parsedIfJson(value);
  if (typeof value !== 'string') return value;
  if (kind === 'number' && /^\s*-?\d+(\.\d+)?\s*$/.test(value)) return Number(value);
  return kind === 'bool' && /^(true|false)$/i.test(value) ? value.toLowerCase() === 'true' : value;
}

/** Ports are loosely typed in ChengOS, so a wired value is converted as a saved one is. */
export function wiredValue(source: string, kind: PortKind): string {
  if (kind === 'any') return source;
  if (kind === 'json')
    return `cel.bind(v, ${source}, type(v) == string && v.slice(0, 99).matches(r'^\\s*(\\{\\s*["}]|\\[\\s*[]{"])') ? fromJson(v) : v)`;
  return `cel.bind(v, ${source}, v == null ? null : ${{ text: 'string', number: 'double', bool: 'bool' }[kind]}(v))`;
}

/** JSON is also CEL. */
export function expressionOf({ live, saved }: Setting = { live: [] }): string {
  const [first = 'null', ...rest] = saved === undefined ? live : [...live, JSON.stringify(saved)];
  return first + rest.map((other) => `.orValue(${other})`).join('');
}

export function embedded(expression: string): string {
  return `\${{ ${expression} }}`;
}

/** The setting as it stands in a `with`. */
export function written(setting: Setting, isWired: boolean): Json {
  const { live, saved = null } = setting;
  const isLong = JSON.stringify(saved).length > LONGEST_QUOTED;
  return live.length === 0 || (isLong && !isWired) ? escapeExpressions(saved) : embedded(expressionOf(setting));
}

// The rules of `utils/condition_router`.
import { parsedIfJson } from '../importer/json-in-text.js';
import { BraidError } from '../../values/errors.js';
import { plain } from '../../values/exact.js';
import { asText, isObject, own, valueAt, type Json } from '../../values/json.js';
import { suggest } from '../../values/nearest.js';

export interface Rule {
  field: string;
  operator: string;
  value: string;
  description: string;
  test(found: Json, value: string): boolean;
}

function asNumber(value: Json): number {
  return typeof value === 'number' || (typeof value === 'string' && value.trim() !== '') ? Number(value) : NaN;
}

const OPERATORS: Record<string, Rule['test']> = {
  truthy: (found) => (typeof found === 'object' ? Object.keys(found ?? {}).length > 0 : Boolean(found)),
  exists: (found) => found !== null,
  equals: (found, value) => asText(found) === value,
  not_equals: (found, value) => asText(found) !== value,
  contains: (found, value) =>
    Array.isArray(found)
      ? found.some((item) => asText(item) === value)
      : typeof found === 'string' && found.includes(value),
  greater_than: (found, value) => asNumber(found) > asNumber(value),
  less_than: (found, value) => asNumber(found) < asNumber(value),
};

/** A bare field name, or the long form as an object or as JSON text. An empty slot has no rule. */
export function parseRule(slot: Json, port: string): Rule | undefined {
  const given = parsedIfJson(slot);
  const long = isObject(given) ? given : { field_name: given };
  const field = asText(long['field_name'] ?? long['fieldName'] ?? '').trim();
  if (field === '') return undefined;
  const spelt = asText(long['operator'] ?? '') || 'truthy';
  const operator = spelt.replace(/(?<=[a-z])(?=[A-Z])/g, '_').toLowerCase();
  const test = own(OPERATORS, operator);
  if (!test) {
    throw new BraidError(
      'INVALID_INPUT',
      `${port}: There is no operator "${spelt}".${suggest(operator, Object.keys(OPERATORS))}`,
    );
  }
  const value = asText(long['match_value'] ?? long['matchValue'] ?? '');
  return { field, operator, value, description: asText(long['description'] ?? ''), test };
}

export function matches(rule: Rule, payload: Json): boolean {
  const found = valueAt(payload, rule.field);
  return found !== undefined && rule.test(plain(found), rule.value);
}

/** Words for a prompt, so that a model answers with the fields that the rules test. */
export function describeRules(rules: Rule[]): string {
  const lines = rules.map(({ field, operator, value, description }) => {
    const test = operator === 'truthy' ? 'true or false' : `${operator.replace('_', ' ')} ${value}`.trim();
    return `- "${field}" (${test})${description && `: ${description}`}`;
  });
  return ['Answer with one JSON object that has these fields:', ...lines].join('\n');
}

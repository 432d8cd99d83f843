// `format` and `quote`, from CEL's extension for strings.
import { hex } from '@scure/base';
import { exported } from '../../values/exact.js';
import { isObject, own, type Json } from '../../values/json.js';
import { expressionError, quoted } from '../values.js';
import { fixed } from './numbers.js';
import { builtin, wrongArgument, type Builtin } from './signature.js';
import { utf8Of } from './encodings.js';

const MOST_PLACES = 60;
const ESCAPES = { '\x07': 'a', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', '\v': 'v', '\\': '\\', '"': '"' };

/** The value is an ordinary one, so `typeof` tells what it is. */
function shown(value: Json): string {
  if (typeof value !== 'object' || value === null) return `${value}`;
  if (Array.isArray(value)) return `[${value.map(shown).join(', ')}]`;
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${key}: ${shown(value[key] as Json)}`).join(', ')}}`;
}

function refusal(clause: string, wanted: string, value: Json): Error {
  return wrongArgument('format', `${wanted} for %${clause}`, isObject(value) ? {} : value);
}

/** JavaScript rounds an exact half away from zero, and CEL to the even digit. */
function halfToEven(write: (places: number) => string, places: number): string {
  const [, kept, exponent = ''] = /^(.*[02468])\.?50{39}(e.*)?$/.exec(write(places + 40)) ?? [];
  return kept === undefined ? write(places) : kept + exponent;
}

function whole(clause: string, value: Json, radix: number): string {
  const isLongId = typeof value === 'string' && radix === 10 && /^-?[1-9]\d{15,}$/.test(value);
  if (isLongId) return value;
  if (typeof value !== 'number' || value % 1 !== 0) throw refusal(clause, 'a whole number', value);
  return radix === 10 ? fixed(value, 0) : value.toString(radix);
}

function formatted(clause: string, value: Json, places: number): string {
  switch (clause) {
    case 's':
      return shown(value);
    case 'd':
      return whole(clause, value, 10);
    case 'b':
      return whole(clause, typeof value === 'boolean' ? +value : value, 2);
    case 'o':
      return whole(clause, value, 8);
    case 'x':
      return typeof value === 'string' ? hex.encode(utf8Of(value)) : whole(clause, value, 16);
    case 'X':
      return formatted('x', value, places).toUpperCase();
    default:
      if (typeof value !== 'number') throw refusal(clause, 'a number', value);
      if (clause === 'f') return halfToEven((count) => fixed(value, count), places);
      return halfToEven((count) => value.toExponential(count), places).replace(/(?<=e[+-])\d$/, '0$&');
  }
}

export const FORMAT_FUNCTIONS: Record<string, Builtin> = {
  format: builtin(['string', 'list'], ([pattern, values], budget) => {
    let next = 0;
    return pattern.replace(/%(?:\.(\d+))?(.?)/gs, (all, places: string | undefined, clause: string) => {
      budget.spend(10);
      if (all === '%%') return '%';
      if (!/[sdfebxXo]/.test(clause) || Number(places) > MOST_PLACES) {
        throw expressionError(
          `format() has no clause ${quoted(all)}. Known: %s %d %f %e %b %o %x %X %%, and up to ${MOST_PLACES} places, as in %.2f.`,
        );
      }
      const value = values[next++];
      if (value === undefined) throw expressionError(`format() has more clauses than its ${values.length} values.`);
      budget.spend(60);
      budget.spendOnAll(value);
      return formatted(clause, exported(value), Number(places ?? 6));
    });
  }),
  quote: builtin(['string'], ([text], budget) => {
    budget.spend(2 * text.length);
    const escaped = (character: string): string => (own(ESCAPES, character) ?? '').replace(/./, '\\$&') || character;
    return `"${text.replace(/[\p{Cc}\\"]/gu, escaped)}"`;
  }),
};

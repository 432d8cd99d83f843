import { parseDuration } from '../../values/duration.js';
import type { Json } from '../../values/json.js';
import type { Budget } from '../budget.js';
import { formatInstant, offsetMs, parseInstant } from '../instant.js';
import { finite } from '../values.js';
import { builtin, wrongArgument, type Builtin } from './signature.js';

const DAY_MS = 86_400_000;

function instant(name: string, value: Json, budget: Budget): number {
  const text = typeof value === 'string' ? value : '';
  const ms = parseInstant(text.length === 10 ? `${text}T00:00Z` : text, budget);
  if (ms === undefined)
    throw wrongArgument(name, 'a date, or a time with an offset such as 2027-01-02T09:30:00Z', value);
  return ms;
}

/** Reads a part of a time, or, given `unitSeconds`, the whole units in a duration. */
function getter(name: string, read: (date: Date) => Json, unitSeconds?: number): [string, Builtin] {
  const get = builtin(['value', 'string?'], ([value, zone = 'UTC'], budget) => {
    if (typeof value === 'number' && unitSeconds) return finite(Math.trunc(value / unitSeconds));
    const offset = offsetMs(zone);
    if (offset === undefined) throw wrongArgument(name, 'UTC or an offset such as +02:00', zone);
    budget.spend(25);
    return read(new Date(instant(name, value, budget) + offset));
  });
  return [name, get];
}

export const TIME_FUNCTIONS: Record<string, Builtin> = {
  timestamp: builtin(['value'], ([value], budget) =>
    formatInstant(typeof value === 'number' ? value * 1000 : instant('timestamp', value, budget), budget),
  ),
  duration: builtin(['value'], ([value], budget) => {
    if (typeof value === 'number') return value;
    const text = typeof value === 'string' && value.length <= 64 ? value : '';
    budget.spend(50 + 5 * text.length);
    const ms = parseDuration(text.replace(/^-/, ''));
    if (ms === undefined) throw wrongArgument('duration', 'a text such as 30s, 1h30m or 7d', value);
    return finite(ms / (text.startsWith('-') ? -1000 : 1000));
  }),
  ...Object.fromEntries([
    getter('date', (date) => date.toISOString().slice(0, 10)),
    getter('getFullYear', (date) => date.getUTCFullYear()),
    getter('getMonth', (date) => date.getUTCMonth()),
    getter('getDate', (date) => date.getUTCDate()),
    getter('getDayOfMonth', (date) => date.getUTCDate() - 1),
    getter('getDayOfWeek', (date) => date.getUTCDay()),
    getter('getDayOfYear', (date) => (date.getTime() - new Date(date).setUTCMonth(0, 1)) / DAY_MS),
    getter('getHours', (date) => date.getUTCHours(), 3600),
    getter('getMinutes', (date) => date.getUTCMinutes(), 60),
    getter('getSeconds', (date) => date.getUTCSeconds(), 1),
    getter('getMilliseconds', (date) => date.getUTCMilliseconds()),
  ]),
};

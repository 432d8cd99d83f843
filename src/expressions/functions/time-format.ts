// The directives of `formatTime`, which are those of strftime. Names are English, since locales differ between workers.
import { own } from '../../values/json.js';
import { expressionError, quoted } from '../values.js';
import type { Period } from '../zones.js';

const DAY_MS = 86_400_000;
const DAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const MONTHS = 'January February March April May June July August September October November December'.split(' ');

/** `date` holds, as UTC, what the zone's clocks show. */
export interface LocalTime extends Pick<Period, 'offset' | 'abbreviation'> {
  date: Date;
  ns: number;
}

const padded = (value: number, width = 2): string => `${value}`.padStart(width, '0');

export function dayOfYear(date: Date): number {
  return (date.getTime() - new Date(date).setUTCMonth(0, 1)) / DAY_MS;
}

/** An ISO week belongs to the year of its Thursday. */
function thursdayOf(date: Date): Date {
  return new Date(date.getTime() + (4 - (date.getUTCDay() || 7)) * DAY_MS);
}

function offsetText(offset: number, separator: string): string {
  const minutes = Math.floor(Math.abs(offset) / 60_000);
  return `${offset < 0 ? '-' : '+'}${padded(Math.floor(minutes / 60))}${separator}${padded(minutes % 60)}`;
}

const DIRECTIVES: Record<string, (time: LocalTime) => string> = {
  Y: ({ date }) => padded(date.getUTCFullYear(), 4),
  y: ({ date }) => padded(date.getUTCFullYear() % 100),
  m: ({ date }) => padded(date.getUTCMonth() + 1),
  B: ({ date }) => MONTHS[date.getUTCMonth()] as string,
  b: (time) => formatTime(time, '%B').slice(0, 3),
  d: ({ date }) => padded(date.getUTCDate()),
  j: ({ date }) => padded(dayOfYear(date) + 1, 3),
  A: ({ date }) => DAYS[date.getUTCDay()] as string,
  a: (time) => formatTime(time, '%A').slice(0, 3),
  u: ({ date }) => `${date.getUTCDay() || 7}`,
  G: ({ date }) => padded(thursdayOf(date).getUTCFullYear(), 4),
  V: ({ date }) => padded(Math.floor(dayOfYear(thursdayOf(date)) / 7) + 1),
  H: ({ date }) => padded(date.getUTCHours()),
  I: ({ date }) => padded(date.getUTCHours() % 12 || 12),
  p: ({ date }) => (date.getUTCHours() < 12 ? 'AM' : 'PM'),
  M: ({ date }) => padded(date.getUTCMinutes()),
  S: ({ date }) => padded(date.getUTCSeconds()),
  L: ({ date }) => padded(date.getUTCMilliseconds(), 3),
  f: ({ date, ns }) => padded(date.getUTCMilliseconds() * 1000 + Math.floor(ns / 1000), 6),
  z: ({ offset }) => offsetText(offset, ''),
  ':z': ({ offset }) => offsetText(offset, ':'),
  Z: ({ abbreviation }) => abbreviation,
  F: (time) => formatTime(time, '%Y-%m-%d'),
  T: (time) => formatTime(time, '%H:%M:%S'),
  '%': () => '%',
};

export function formatTime(time: LocalTime, pattern: string): string {
  // A pattern in another language's style, such as YYYY-MM-DD, would otherwise be sent on as if it were a date.
  if (!pattern.includes('%'))
    throw expressionError(`The pattern ${quoted(pattern)} has no directive. Write one such as "%Y-%m-%d %H:%M".`);
  return pattern.replace(/%(-?)(:?.?)/gs, (all, unpadded: string, name: string) => {
    const text = own(DIRECTIVES, name)?.(time);
    if (text !== undefined) return unpadded ? text.replace(/^0+(?=\d)/, '') : text;
    const known = Object.keys(DIRECTIVES).map((other) => `%${other}`);
    throw expressionError(`formatTime() has no directive ${quoted(all)}. Known: ${known.join(' ')}.`);
  });
}

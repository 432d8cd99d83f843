// Times are ISO 8601 strings and durations are numbers of seconds. Nothing here reads the host's zone.
import type { Budget } from './budget.js';
import { expressionError } from './values.js';

const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?(Z|[+-]\d\d:?\d\d)$/i;
const OFFSET = /^([+-])([01]\d|2[0-3]):?([0-5]\d)$/;
const FIRST_MS = -62_167_219_200_000;
const LAST_MS = 253_402_300_799_999;
const NS_PER_MS = 1_000_000;

/** Epoch milliseconds, and the nanoseconds past them. */
export interface Instant {
  ms: number;
  ns: number;
}

export const EPOCH: Instant = { ms: 0, ns: 0 };

export function offsetMs(zone: string): number | undefined {
  if (/^(Z|UTC)$/i.test(zone)) return 0;
  const [, sign, hours, minutes] = OFFSET.exec(zone) ?? [];
  return sign === undefined ? undefined : (sign === '-' ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
}

/** Reads a date and time that has an offset. */
export function parseInstant(text: string, budget: Budget): Instant | undefined {
  const match = text[4] === '-' ? ISO_TIME.exec(text) : null;
  if (!match) return undefined;
  budget.spend(30);
  const [, date = '', time, seconds = '00', fraction = '', zone = ''] = match;
  const digits = fraction.padEnd(9, '0');
  const local = new Date(`${date}T${time}:${seconds}.${digits.slice(0, 3)}Z`);
  const offset = offsetMs(zone);
  // `Date` would read February 30 as a day in March.
  if (offset === undefined || local.getUTCDate() !== Number(date.slice(8))) return undefined;
  return { ms: local.getTime() - offset, ns: budget.rules.isLegacy ? 0 : Number(digits.slice(3)) };
}

/** `seconds` counts to the microsecond, which is as fine as a double holds epoch seconds. */
export function later({ ms, ns }: Instant, seconds: number, budget: Budget): Instant {
  if (budget.rules.isLegacy) return { ms: ms + seconds * 1000, ns };
  const whole = Math.floor(seconds);
  const rest = ns + 1000 * Math.round((seconds - whole) * 1e6);
  return { ms: ms + whole * 1000 + Math.floor(rest / NS_PER_MS), ns: rest % NS_PER_MS };
}

export function secondsBetween(earlier: Instant, last: Instant): number {
  const [ms, ns] = [last.ms - earlier.ms, last.ns - earlier.ns];
  return ns === 0 ? ms / 1000 : (ms * NS_PER_MS + ns) / 1e9;
}

/** In UTC, with three digits of a second, or six or nine if it has them. */
export function formatInstant({ ms, ns }: Instant, budget: Budget): string {
  if (!(ms >= FIRST_MS && ms <= LAST_MS)) throw expressionError('The time is outside the years 0000 to 9999.');
  budget.spend(25);
  const text = new Date(Math.round(ms)).toISOString();
  return ns === 0 ? text : `${text.slice(0, -1)}${`${ns}`.padStart(6, '0').replace(/000$/, '')}Z`;
}

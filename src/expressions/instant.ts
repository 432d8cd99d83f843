// Times are ISO 8601 strings and durations are numbers of seconds. Nothing here reads the host's zone.
import type { Budget } from './budget.js';
import { expressionError } from './values.js';

const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?(Z|[+-]\d\d:?\d\d)$/i;
const OFFSET = /^([+-])([01]\d|2[0-3]):?([0-5]\d)$/;
const FIRST_MS = -62_167_219_200_000;
const LAST_MS = 253_402_300_799_999;

export function offsetMs(zone: string): number | undefined {
  if (/^(Z|UTC)$/i.test(zone)) return 0;
  const [, sign, hours, minutes] = OFFSET.exec(zone) ?? [];
  return sign === undefined ? undefined : (sign === '-' ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
}

/** Epoch milliseconds of a date and time that has an offset. */
export function parseInstant(text: string, budget: Budget): number | undefined {
  const match = text[4] === '-' ? ISO_TIME.exec(text) : null;
  if (!match) return undefined;
  budget.spend(30);
  const [, date = '', time, seconds = '00', fraction = '', zone = ''] = match;
  const local = new Date(`${date}T${time}:${seconds}.${fraction.padEnd(3, '0').slice(0, 3)}Z`);
  const offset = offsetMs(zone);
  // `Date` would read February 30 as a day in March.
  return offset === undefined || local.getUTCDate() !== Number(date.slice(8)) ? undefined : local.getTime() - offset;
}

export function formatInstant(ms: number, budget: Budget): string {
  if (!(ms >= FIRST_MS && ms <= LAST_MS)) throw expressionError('The time is outside the years 0000 to 9999.');
  budget.spend(25);
  return new Date(Math.round(ms)).toISOString();
}

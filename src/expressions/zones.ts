// Named time zones. The rules are a pinned copy of the IANA database, since the host's `Intl` differs between workers
// and a replay must give the same value. For the same reason, newer rules need a new engine.
import database from 'moment-timezone/data/packed/latest.json' with { type: 'json' };
import { suggest } from '../values/nearest.js';
import type { Budget } from './budget.js';
import { offsetMs } from './instant.js';
import { expressionError, quoted } from './values.js';

const DAY_MS = 86_400_000;
const BASE_60 = '0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWX';
/** The start of 2500. The database lists no later clock change. */
const END_OF_RULES_MS = 16_725_225_600_000;

/** A stretch of time in which a zone's clocks show the instant plus `offset` milliseconds. */
export interface Period {
  offset: number;
  abbreviation: string;
  until: number;
}

export type Zone = readonly Period[];

/** Zones are unpacked when they are first named, so a run that names none does no work here. */
const unpacked = new Map<string, Zone>();

/** The database writes minutes in base 60. */
function msOf(minutes: string): number {
  const [whole = '', fraction = ''] = minutes.replace('-', '').split('.');
  const digits = Array.from(whole + fraction).reduce((sum, digit) => sum * 60 + BASE_60.indexOf(digit), 0);
  return Math.round((digits * 60_000) / 60 ** fraction.length) * (minutes.startsWith('-') ? -1 : 1);
}

function unpack(packed: string): Zone {
  const [, abbreviations = [], offsets = [], [kinds = ''] = [], lengths = []] = packed
    .split('|')
    .map((field) => field.split(' '));
  let until = 0;
  return Array.from(kinds, (digit, index) => {
    const kind = BASE_60.indexOf(digit);
    until = index === kinds.length - 1 ? Infinity : until + msOf(lengths[index] as string);
    return { offset: 0 - msOf(offsets[kind] as string), abbreviation: abbreviations[kind] as string, until };
  });
}

const nameOf = (entry: string): string => entry.slice(0, entry.indexOf('|'));

function namedZone(name: string): Zone {
  const key = name.toLowerCase();
  let zone = unpacked.get(key);
  if (zone) return zone;
  const links = database.links.map((link) => link.split('|') as [target: string, alias: string]);
  const target = links.find(([, alias]) => alias.toLowerCase() === key)?.[0].toLowerCase() ?? key;
  const packed = database.zones.find((entry) => nameOf(entry).toLowerCase() === target);
  if (packed === undefined) {
    const hint = suggest(name, [...database.zones.map(nameOf), ...links.map(([, alias]) => alias)]);
    throw expressionError(`${quoted(name)} is not a time zone such as Europe/Berlin, UTC or +02:00.${hint}`);
  }
  unpacked.set(key, (zone = unpack(packed)));
  return zone;
}

/** An IANA name in any letter case, or an offset. */
export function zoneOf(name: string, budget: Budget): Zone {
  const offset = offsetMs(name);
  if (offset !== undefined) return [{ offset, abbreviation: offset === 0 ? 'UTC' : name, until: Infinity }];
  try {
    return namedZone(name);
  } catch (error) {
    // The search for a similar name is slow, and `exists` may go on after an error.
    budget.spend(30_000);
    throw error;
  }
}

export function periodAt(zone: Zone, ms: number): Period {
  if (ms >= END_OF_RULES_MS && zone.length > 1) throw expressionError('The rules of named zones end with 2499.');
  let [low, high] = [0, zone.length - 1];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (ms < (zone[middle] as Period).until) high = middle;
    else low = middle + 1;
  }
  return zone[low] as Period;
}

/** When the zone's clocks show `wall`. A time that they skip is shifted by the gap, and one that they repeat is the first. */
export function instantAt(zone: Zone, wall: number): number {
  const offsets = [wall - DAY_MS, wall + DAY_MS].map((ms) => periodAt(zone, ms).offset);
  return wall - (offsets.find((offset) => periodAt(zone, wall - offset).offset === offset) ?? (offsets[0] as number));
}

// Random crons with their meaning, and the clock-change rules by brute force. It shares no code with Braid's timing:
// it walks through time and watches what a wall clock shows.
import fc from 'fast-check';

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const ZONES = [
  'America/New_York',
  'Europe/Berlin',
  'Australia/Lord_Howe',
  'Asia/Kolkata',
  'America/Santiago',
  'Pacific/Chatham',
  'Africa/Casablanca',
  'America/Nuuk',
  'Antarctica/Troll',
  'Pacific/Kiritimati',
  'UTC',
];

const formats = new Map(
  ZONES.map((timeZone) => [
    timeZone,
    new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'medium' }),
  ]),
);
const offsetAt = (zone, time) => Date.parse(`${formats.get(zone)!.format(time).replace(' ', 'T')}Z`) - time;

const any = { text: '*', has: () => true };

function field(min, max, likely: number[] = [min]) {
  const value = fc.oneof(fc.integer({ min, max }), fc.constantFrom(...likely));
  const item = fc.oneof(
    { weight: 3, arbitrary: value.map((n) => ({ text: `${n}`, has: (x) => x === n })) },
    fc.tuple(value, value).map(([a, b]) => {
      const [low, high] = [Math.min(a, b), Math.max(a, b)];
      return { text: `${low}-${high}`, has: (x) => x >= low && x <= high };
    }),
    fc.integer({ min: 2, max }).map((step) => ({ text: `*/${step}`, has: (x) => (x - min) % step === 0 })),
  );
  return fc.array(item, { minLength: 1, maxLength: 3 }).map((items) => ({
    text: items.map(({ text }) => text).join(),
    has: (x) => items.some(({ has }) => has(x)),
  }));
}

const mostlyAny = (weight, ...others) => fc.oneof({ weight, arbitrary: fc.constant(any) }, ...others);
const isInNextMonth = (date: Date, days) => new Date(+date + days * DAY).getUTCMonth() !== date.getUTCMonth();

const daysOfMonth = mostlyAny(
  4,
  field(1, 31, [1, 28, 31]).map(({ text, has }) => ({ text, has: (date) => has(date.getUTCDate()) })),
  fc.constantFrom(
    { text: 'L', has: (date) => isInNextMonth(date, 1) },
    { text: 'LW', has: (date) => date.getUTCDay() % 6 !== 0 && isInNextMonth(date, date.getUTCDay() === 5 ? 3 : 1) },
  ),
);

const daysOfWeek = mostlyAny(
  4,
  field(0, 7, [0, 6, 7]).map(({ text, has }) => ({
    text,
    has: (date) => has(date.getUTCDay()) || (date.getUTCDay() === 0 && has(7)),
  })),
  fc.constantFrom(
    { text: '0L', has: (date) => date.getUTCDay() === 0 && isInNextMonth(date, 7) },
    { text: 'SUN#1', has: (date) => date.getUTCDay() === 0 && isInNextMonth(date, -7) },
  ),
);

export const crons = fc
  .record({
    second: fc.constantFrom(undefined, undefined, 59),
    minute: field(0, 59, [0, 15, 30, 45]),
    hour: fc.oneof(fc.constant(any), { weight: 4, arbitrary: field(0, 23, [0, 1, 2, 3, 23]) }),
    day: daysOfMonth,
    month: mostlyAny(5, field(1, 12, [3, 4, 10])),
    weekday: daysOfWeek,
  })
  .map(({ second, minute, hour, day, month, weekday }) => {
    const onDay = (date) =>
      day === any || weekday === any ? day.has(date) && weekday.has(date) : day.has(date) || weekday.has(date);
    return {
      text: [second ?? '', minute.text, hour.text, day.text, month.text, weekday.text].join(' ').trim(),
      second: second ?? 0,
      isEveryHour: Array.from({ length: 24 }).every((_, n) => hour.has(n)),
      matches(wall) {
        const date = new Date(wall);
        return (
          minute.has(date.getUTCMinutes()) &&
          hour.has(date.getUTCHours()) &&
          month.has(date.getUTCMonth() + 1) &&
          onDay(date)
        );
      },
    };
  });

/** The days of a year on which times are most likely to go wrong: its clock changes, New Year and the end of February. */
function hardDays(zone, year) {
  const changes: number[] = [];
  for (let day = Date.UTC(year, 0); day < Date.UTC(year + 1, 0); day += DAY) {
    if (offsetAt(zone, day) !== offsetAt(zone, day + DAY)) changes.push(day);
  }
  return [...changes, ...changes, Date.UTC(year, 11, 31), Date.UTC(year, 1, 28)];
}

export const cases = fc
  .tuple(crons, fc.constantFrom(...ZONES), fc.integer({ min: 2027, max: 2099 }), fc.nat(), fc.nat(1440))
  .map(([cron, zone, year, pick, minutes]) => {
    const days = hardDays(zone, year);
    const from = days[pick % days.length]! - DAY + minutes * MINUTE;
    return { cron, zone, from, until: from + 3 * DAY };
  });

export function expectedTimes(cron, zone, from, until) {
  const fired = new Set<number>();
  const start = from - (from % DAY) - DAY;
  let offset = offsetAt(zone, start);
  let latestShown = start + offset;
  for (let time = start + MINUTE; time <= until; time += MINUTE) {
    if (time % (15 * MINUTE) === 0) offset = offsetAt(zone, time);
    const wall = time + offset;
    if (cron.matches(wall) && (cron.isEveryHour || wall > latestShown)) fired.add(time);
    for (let skipped = latestShown + MINUTE; skipped < wall && !cron.isEveryHour; skipped += MINUTE) {
      if (cron.matches(skipped)) fired.add(time + (skipped - latestShown - MINUTE));
    }
    latestShown = Math.max(latestShown, wall);
  }
  return [...fired]
    .map((time) => time + cron.second * 1000)
    .filter((time) => time > from && time <= until)
    .sort((a, b) => a - b);
}

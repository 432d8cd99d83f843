import { z } from 'zod';

const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
const PART = /(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)\s*/g;
/** Temporal refuses timers that are much longer, which would leave the run stuck. */
export const LONGEST_MS = 100 * 365 * UNIT_MS.d;

/** Says why a text such as `6M` is refused. Beside hours or seconds, as in `1H30M`, an `M` can only be minutes. */
export function ambiguityOf(value: string | number): string | undefined {
  const text = String(value).trim();
  if (!/^[\d\s.dDmM]{1,64}$/.test(text) || !/\d\s*M/.test(text)) return undefined;
  return `"${text}" could mean minutes or months. Write ${text.toLowerCase()} for minutes, or a number of days such as 30d.`;
}

/** Milliseconds for `500ms`, `1h30m` or a number of seconds; `undefined` for anything else. */
export function parseDuration(value: string | number): number | undefined {
  const text = String(value).trim().toLowerCase();
  if (text.length > 64 || ambiguityOf(value)) return undefined;
  let ms = 0;
  if (/^\d+(\.\d+)?$/.test(text)) ms = Number(text) * UNIT_MS.s;
  else if (text === '' || text.replace(PART, '') !== '') return undefined;
  for (const [, amount, unit] of text.matchAll(PART)) ms += Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
  return ms <= LONGEST_MS ? Math.round(ms) : undefined;
}

export function formatDuration(ms: number): string {
  let rest = Math.round(ms);
  let text = '';
  for (const [unit, size] of Object.entries(UNIT_MS)) {
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  return text || '0s';
}

/** A duration as users write it, parsed to milliseconds. */
export const duration = z.union([z.string(), z.number()]).transform((value, context) => {
  const ms = parseDuration(value);
  if (ms !== undefined) return ms;
  context.addIssue({
    code: 'custom',
    message:
      ambiguityOf(value) ??
      `"${value}" is not a duration of up to 100 years. Write 500ms, 30s, 2m, 1h30m, 7d or a number of seconds.`,
  });
  return z.NEVER;
});

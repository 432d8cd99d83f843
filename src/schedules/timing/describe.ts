import cronstrue from 'cronstrue';
import { cronFields } from './cron.js';
import { usesLastDay, type Timing } from './timing.js';
import { localTime } from './zone.js';

function cronInWords(cron: string): string {
  const text = cronFields(cron).join(' ');
  // The library has no words for a list that holds `LW` or `MON#2`.
  const isBeyondWords = /,\S*(LW|#)|(LW|#)\S*,/.test(text);
  return isBeyondWords ? `On the cron ${cron}` : cronstrue.toString(text, { use24HourTimeFormat: true });
}

/** The timing in words. */
export function describeTiming(timing: Timing): string {
  const { cron, start, timezone } = timing;
  const startText = start && localTime(start.at, timezone).replace('T', ' ').replace(/:00$/, '');
  if (cron === undefined) return `Once, at ${startText} (${timezone})`;
  let words = cronInWords(cron);
  if (/^At [\d:, and]+$/.test(words)) words += ', every day';
  if (usesLastDay(timing)) words += ', or the last day of a shorter month';
  return `${words}${start ? `, from ${startText}` : ''} (${timezone})`;
}

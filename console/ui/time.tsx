import { useEffect, useState, type ReactNode } from 'react';
import { span } from './format.js';

/** The time now, which moves on each second while `isTicking`. */
export function useNow(isTicking = true): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    if (!isTicking) return;
    const timer = setInterval(() => setTick((tick) => tick + 1), 1000);
    return () => clearInterval(timer);
  }, [isTicking]);
  return Date.now();
}

const DAY_AND_TIME = { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit' } as const;
const thisYear = new Intl.DateTimeFormat(undefined, DAY_AND_TIME);
const otherYear = new Intl.DateTimeFormat(undefined, { ...DAY_AND_TIME, year: 'numeric' });

/** In the browser's time zone. */
export function Time({ at }: { at: string | null }): ReactNode {
  if (at === null) return '–';
  const date = new Date(at);
  return (
    <time dateTime={at} title={date.toString()}>
      {(date.getFullYear() === new Date().getFullYear() ? thisYear : otherYear).format(date)}
    </time>
  );
}

export function Countdown({ to }: { to: string }): ReactNode {
  const left = Date.parse(to) - useNow();
  return left < 1000 ? 'due now' : `in ${span(left)}`;
}

/** How long something took, or has taken so far. */
export function Elapsed({ of }: { of: { started_at: string | null; duration_ms: number | null } }): ReactNode {
  const { started_at: start, duration_ms: ms } = of;
  const now = useNow(start !== null && ms === null);
  if (ms !== null) return span(ms);
  return start === null ? '–' : span(now - Date.parse(start));
}

import { useEffect, useState } from 'react';
import { useNow } from '../ui/time.js';

const WINDOW_MS = 15_000;
const LEAST_SAMPLES = 5;
const SHORTEST_MS = 1000;

/**
 * Items a second, lately. An average since the start would hide a change of concurrency, and would count the items
 * that a retry took over. `undefined` until the page has seen some end.
 */
export function useRate(done: number, isRunning: boolean): number | undefined {
  const [samples, setSamples] = useState<{ at: number; done: number }[]>([]);
  const now = useNow(isRunning);
  useEffect(() => {
    const at = Date.now();
    setSamples((last) => [
      ...last.filter((sample, index) => at - sample.at < WINDOW_MS || index >= last.length - LEAST_SAMPLES),
      { at, done },
    ]);
  }, [done]);
  const [oldest] = samples;
  if (!oldest || done <= oldest.done || now - oldest.at < SHORTEST_MS) return undefined;
  return (1000 * (done - oldest.done)) / (now - oldest.at);
}

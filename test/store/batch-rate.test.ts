import fc from 'fast-check';
import { expect, test } from 'vitest';
import { grantStart } from '../../src/batches/lane-rules.js';
import { range } from '../support/flows.js';

/** The times at which lanes start their items, which take no time, when each sleep overruns by `lateMs(wakeAt)`. */
function startsOf(total, lanes, gapMs, lateMs) {
  const progress = { total, unclaimed: total, succeeded: 0, failed: 0, concurrency: lanes, gapMs };
  Object.assign(progress, { nextStartAt: 0, lastStartAt: 0, lanes: range(lanes).map(() => ({ crew: 0, at: 0 })) });
  const wakes = new Map(range(lanes).map((lane) => [lane, 1e9]));
  const starts = [];
  for (let turns = 0; wakes.size > 0 && turns < 100 * total; turns++) {
    const [[lane, now]] = [...wakes].toSorted(([, a], [, b]) => a - b);
    const waitMs = grantStart(progress, lane, true, now);
    if (waitMs === undefined) wakes.delete(lane);
    else if (waitMs > 0) wakes.set(lane, now + waitMs + lateMs(now + waitMs - 1e9));
    else {
      starts.push(now - 1e9);
      progress.succeeded++;
      progress.lanes[lane].at = 0;
    }
  }
  return starts;
}

const shapes = [fc.integer({ min: 1, max: 12 }), fc.integer({ min: 2000, max: 60_000 })] as const;

test('downtime is not followed by a burst', () => {
  const rule = fc.property(...shapes, fc.integer({ min: 13, max: 40 }), (lanes, gapMs, gapsDown) => {
    const starts = startsOf(30, lanes, gapMs, (at) => Math.max(0, gapsDown * gapMs + 1600 - at));
    expect(starts).toHaveLength(30);
    for (const [n, at] of starts.slice(1).entries()) expect(at - starts[n]).toBeGreaterThanOrEqual(gapMs);
  });
  fc.assert(rule, { seed: 3 });
});

test('a worker that always wakes late still starts every item, and no faster than the rate', () => {
  const rule = fc.property(...shapes, fc.nat(20_000), (lanes, gapMs, lateMs) => {
    const starts = startsOf(30, lanes, gapMs, () => lateMs);
    expect(starts).toHaveLength(30);
    for (const [n, at] of starts.entries()) expect(at).toBeGreaterThanOrEqual(n * gapMs);
  });
  fc.assert(rule, { seed: 3 });
});

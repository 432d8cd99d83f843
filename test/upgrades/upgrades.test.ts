import { describe, expect, test } from 'vitest';
import { storedRuns } from './product.js';
import { has, isWide, PARTS, read, SETS, unpack } from './sets.js';
import { useSet } from './use-set.js';

describe.each(SETS.filter((set) => !isWide(set)))('the store that version %s left', (set) => {
  const calls = [];
  const t = useSet(set, { onCall: ({ step }) => calls.push(step) });
  const runsOf = (workflow, status?) => storedRuns(t.braid, { workflow, status });

  test('runs, batches, approvals and schedules read as they did', async () => {
    const [{ id }] = await runsOf('batch');
    expect(await t.braid.runs.get(id)).toMatchObject({ status: 'completed', output: { each: { succeeded: 3 } } });
    expect((await t.braid.batches.results(id, 'each')).items.map(({ input }) => input)).toEqual([0, 1, 2]);
    expect((await t.braid.approvals.list()).items).toMatchObject([{ workflow: 'approval', task: 'ask' }]);
    expect((await t.braid.core.store.schedules.page({}, 5, 0)).items).toMatchObject([
      { state: 'active', settings: { timing: { timezone: 'Europe/Berlin' } } },
      { state: 'completed' },
    ]);
    expect(await t.braid.schedules.result(1)).toMatchObject({ result_data: { a: { step: 'child' } } });
  });

  test('a failed run and an open express run go on from where they were', async () => {
    for (const [run] of [await runsOf('failed'), await runsOf('express-held', 'running')])
      expect((await t.retry(run)).status).toBe('completed');
    expect(calls).toEqual(['refused', 'held']);
  });
});

describe.each(SETS)('the set %s', (set) => {
  test('has open runs', () => {
    expect(read(set, 'histories').filter(({ status }) => status === 'RUNNING').length).toBeGreaterThan(5);
  });

  const FOLDER = /\/(tmp|home|Users|root|var|node_modules)\/|file:\/\//;
  /** As a worker's identity names it, and as a workspace does in its outputs and its approvals. */
  const HOST = /"\d+@[\w.-]+|"machine\\*":\\*"(?!recorder\b)| on (?!recorder\?)[\w.-]+\?/;
  const decodePayloads = (key, value) => (key === 'data' && typeof value === 'string' ? atob(value) : value);

  test.each(Object.keys(PARTS).filter((part) => has(set, part)))('names no machine and no folder in its %s', (part) => {
    const text =
      part === 'histories' ? JSON.stringify(read(set, part), decodePayloads) : unpack(set, part).toString('latin1');
    for (const pattern of [FOLDER, HOST]) {
      const found = pattern.exec(text);
      expect(found && text.slice(Math.max(0, found.index - 40), found.index + 80)).toBeNull();
    }
  });
});

// Today's code must do with a recorded run exactly what the release that recorded it did.
import { beforeAll, describe, expect, test } from 'vitest';
import { withoutAdditions } from './additions.js';
import { storedRun } from './product.js';
import { replayHistories } from './replay/histories.js';
import { replayJournal } from './replay/journals.js';
import { read, SETS, versionOf } from './sets.js';
import { useSet } from './use-set.js';

const namesOf = (replays) => [...new Set<string>(replays.map(({ name }) => name))].sort();

/** One line for a command or a call, so that a change of order shows as a short diff. */
function outlineOf({ userMetadata, ...step }) {
  if (step.to) return `${step.to} ${step.args[0]?.step ?? ''}, after ${step.afterEntries} journal entries`;
  const [[kind, { seq, activityType, workflowType }]] = Object.entries<Record<string, string>>(step);
  return [kind, seq, activityType ?? workflowType, userMetadata?.summary].filter(Boolean).join(' ');
}

describe.each(SETS)('the set %s', (set) => {
  const t = useSet(set);
  const expected = read(set, 'expected');
  const comparable = (value) => value && withoutAdditions(structuredClone(value), versionOf(set));

  function expectSame(today, then, kind: 'command' | 'call') {
    const run = `${then.name}, run ${then.id}`;
    const [steps, stepsThen] = [today[`${kind}s`].map((step) => comparable(step)), then[`${kind}s`]];
    expect(steps.map(outlineOf), `The order of ${kind}s in ${run}`).toEqual(stepsThen.map(outlineOf));
    for (const [index, step] of stepsThen.entries())
      expect(steps[index], `"${outlineOf(step)}" in ${run}`).toEqual(step);
    expect(comparable(today.record), `The record of ${run}`).toEqual(then.record);
  }

  describe('histories', () => {
    const histories = read(set, 'histories');
    let replays;
    beforeAll(async () => void (replays = await replayHistories(t.braid, histories)));

    test.each(namesOf(expected.histories))('%s gives the same commands and record', (name) => {
      for (const [index, then] of expected.histories.entries()) {
        if (then.name !== name) continue;
        expect.soft(replays[index].error, `The replay of ${name}, run ${then.id}`).toBeUndefined();
        expectSame(replays[index], then, 'command');
      }
    });

    test('a history that this code would not have made does not replay', async () => {
      const changed = structuredClone(histories.find(({ type }) => ['loop', 'repeat'].includes(type)));
      const scheduled = changed.history.events.findLast((event) => event.activityTaskScheduledEventAttributes);
      scheduled.activityTaskScheduledEventAttributes.activityType.name = 'another/node';
      expect((await replayHistories(t.braid, [changed]))[0].error).toContain('DeterminismViolationError');
    });
  });

  describe('journals', () => {
    test.each(namesOf(expected.journals))('%s gives the same calls and record', async (name) => {
      for (const then of expected.journals.filter((replay) => replay.name === name))
        expectSame(await replayJournal(t.braid, then.id), then, 'call');
    });
  });

  test('the store gives each ended run the record that its replay reaches', async () => {
    const ended = [...expected.histories, ...expected.journals].filter(({ record }) => record?.durationMs >= 0);
    expect(ended.length).toBeGreaterThan(20);
    for (const { id, name, record } of ended)
      expect(comparable((await storedRun(t.braid, id)).record), `${name}, run ${id}`).toEqual(record);
  });
});

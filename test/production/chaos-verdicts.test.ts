import { expect, test } from 'vitest';
import { judgeJob, judgeKeys } from '../../chaos/verdicts.js';

const expected = [
  { item: 0, step: 'a' },
  { item: 0, step: 'b', after: 'a' },
];
const a = (more = {}) => ({ step: 'a', key: 'key a', after: null, receipt: 'receipt a', ...more });
const b = (more = {}) => ({ step: 'b', key: 'key b', after: 'receipt a', receipt: 'receipt b', ...more });

test.each([
  ['each call once', [a(), b()], []],
  ['a repeat of a call in flight', [a({ receipt: 'lost' }), a(), b(), b()], []],
  ['a repeat after the next step', [a(), b(), a()], ['repeated']],
  ['a repeat after the run was shown as ended', [a(), b(), b(), b(), b()], ['repeated']],
  ['a repeat with a new key', [a(), a({ key: 'new' }), b()], ['key']],
  ['two calls with one key', [a(), b({ key: 'key a' })], ['key']],
  ['a missing call', [a()], ['wrong']],
  ['an extra call', [a(), b(), { step: 'c', key: 'key c' }], ['wrong']],
  ['a result that no call gave', [a(), b({ after: 'made up' })], ['wrong']],
  ['a step that was recorded twice', [a(), a({ receipt: 'other' }), b(), b({ after: 'other' })], ['wrong']],
])('the chaos run judges %s', (_name, calls, broken) => {
  const deliveries = calls.map((call, position) => ({ job: 'job', item: 0, position, ...call }));
  const verdicts = [...judgeJob({ expected, shownAt: new Map([['*', 4]]) }, deliveries), ...judgeKeys(deliveries)];
  expect(verdicts.map(([promise]) => promise)).toEqual(broken);
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { AllowList, wordsOf } from '../../src/workspaces/local/command-line.js';

const word = fc.string({ unit: fc.constantFrom(...'ab -\'"\\$;|\n\té'.split('')) });
const quoted = (words) => words.map((text) => `'${text.replaceAll("'", "'\\''")}'`).join(' ');
const SEEDED = { seed: 6, numRuns: 300 };

test('quoted words come back as they were', () => {
  fc.assert(
    fc.property(fc.array(word), (args) => {
      expect(wordsOf(quoted(['p', ...args]))).toEqual(['p', ...args]);
    }),
    SEEDED,
  );
  expect(wordsOf(String.raw` git  commit -m"a \"b\" \n" c\ d '' `)).toEqual([
    'git',
    'commit',
    String.raw`-ma "b" \n`,
    'c d',
    '',
  ]);
});

test('a rule allows its own words, and more only after a *', () => {
  fc.assert(
    fc.property(fc.array(word), word, (args, extra) => {
      const words = ['p', ...args];
      const [exact, open] = [quoted(words), `${quoted(words)} *`].map((entry) => new AllowList([entry]));
      const commands = [words, [...words, extra], words.slice(0, -1), words.with(-1, `${words.at(-1)}x`)];
      expect(commands.map((command) => exact.allows(command))).toEqual([true, false, false, false]);
      expect(commands.map((command) => open.allows(command))).toEqual([true, true, false, false]);
    }),
    SEEDED,
  );
});

test.for(['', '*', 'git * log', 'git log*', 'a && b', 'echo "open'])('--allow %j is refused', (entry) => {
  expect(() => new AllowList([entry])).toThrow(expect.objectContaining({ code: 'INVALID_COMMAND' }));
});

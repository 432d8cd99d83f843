import { expect, test } from 'vitest';
import { codeJs } from '../../src/nodes/code-js/node.js';
import { failureOf, runEffect } from './run-effect.js';

const run = (script: string, rest: object = {}, signal?: AbortSignal) =>
  runEffect(codeJs, { script, timeout_ms: 60_000, ...rest }, signal);

test.each([
  ['const doubled = input.n * 2;\ndoubled + 1', 43],
  ['if (input.n > 1) return "big"; return "small"', 'big'],
  ['[1, 2].map((n) => { return n + 1 })', [2, 3]],
  ['{ n: input.n, ok: true } // an object, not a block', { n: 21, ok: true }],
  ['const n = await Promise.resolve(input.n); n', 21],
  ['Promise.resolve(5)', 5],
  ['const input = 3; input', 3],
  ['let nothing', null],
  ['2n ** 64n', '18446744073709551616'],
  ['"é\\u0000😀"', 'é\0😀'],
  ['[typeof fetch, typeof require, typeof process, typeof setTimeout].join()', Array(4).fill('undefined').join()],
])('the result of %j', async (script, result) => {
  expect(await run(script, { input: { n: 21 } })).toEqual({ result });
});

test('what a script logs comes back as stdout', async () => {
  expect(await run('console.log("a", { b: 1 }); 1')).toEqual({ result: 1, stdout: 'a {"b":1}\n' });
});

test('a script sees nothing of the one before it', async () => {
  await run('globalThis.left = 1; Array.prototype.left = 1');
  expect(await run('[typeof left, typeof [].left]')).toEqual({ result: ['undefined', 'undefined'] });
});

test.each([
  ['1;\nthrow new TypeError("no such order")', 'TypeError: no such order (line 2)'],
  ['1;\n\nconst = 2', /SyntaxError.*line 3/],
  ['throw "plain"', 'plain'],
  ['const f = () => f() + 1; f()', /stack/],
  ['new Promise(() => {})', 'nothing can settle'],
  ['const a = {}; a.a = a; a', /circular/],
])('%j fails for good, with its cause', async (script, message) => {
  const failure = await failureOf(run(script));
  expect([failure.code, failure.traits]).toEqual(['SCRIPT_ERROR', {}]);
  expect(failure.message).toMatch(message);
});

test.each([
  'const all = []; for (;;) all.push({ n: all.length })',
  'const all = []; for (;;) all.push("x".repeat(1e6))',
])('%j stops at its memory limit', async (script) => {
  const failure = await failureOf(run(script, { memory_mb: 8 }));
  expect([failure.code, failure.message]).toEqual(['LIMIT_EXCEEDED', expect.stringContaining('memory_mb, 8')]);
});

test.each(['for (;;);', '/(a+)+$/.test("a".repeat(60) + "b")'])('%j stops at its timeout', async (script) => {
  const failure = await failureOf(run(script, { timeout_ms: 100 }));
  expect([failure.code, failure.traits]).toEqual(['TIMEOUT', {}]);
});

test('other scripts finish while one never ends, and aborting stops it', async () => {
  const controller = new AbortController();
  const endless = run('for (;;);', {}, controller.signal).catch((error: unknown) => error);
  const results = await Promise.all(Array.from({ length: 40 }, (_, input) => run('input', { input })));
  expect(results.map(({ result }) => result)).toEqual([...Array(40).keys()]);
  controller.abort('stop');
  expect(await endless).toBe('stop');
});

test('a large value passes through unchanged', async () => {
  const input = 'é'.repeat(3_000_000);
  expect((await run('input', { input })).result === input).toBe(true);
});

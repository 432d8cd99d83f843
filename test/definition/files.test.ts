import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { exported } from '../../src/values/exact.js';
import { compile, problemsOf } from './contracts.js';

const CLEAN = 'tasks:\n  a:\n    uses: set\n    with:\n      text: |\n        one\n        two\n';
const withOf = (entries: string) => compile(`tasks: { a: { uses: set, with: { ${entries} } } }`).tasks[0]?.with[1];

test.each([
  ['a BOM', `\uFEFF${CLEAN}`],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['a document marker and a comment', `---\n# A note\n${CLEAN}`],
  ['keys with no value', `description:\ninputs:\n${CLEAN}`],
  ['JSON with tabs and a BOM', `\uFEFF${JSON.stringify(parse(CLEAN), null, '\t')}`],
])('a file with %s is the same as a clean one', (_, text) => {
  expect(compile(text)).toEqual(compile(CLEAN));
});

test.each(['no', 'on', '2027-01-02', '09:30', '01234', '+4930123', '9007199254740993', '.inf'])(
  '%s acts as a string',
  (text) => {
    expect(exported(withOf(`x: ${text}`))).toEqual({ x: text });
    expect(
      exported(compile(`%YAML 1.1\n---\ntasks: { a: { uses: set, with: { x: ${text} } } }`).tasks[0]?.with[1]),
    ).toEqual({
      x: text,
    });
  },
);

test('a long id in a JSON file acts as a string', () => {
  const { tasks } = compile('{"tasks": {"a": {"uses": "set", "with": {"x": 9007199254740993, "y": 1.5}}}}');
  expect(exported(tasks[0]?.with[1])).toEqual({ x: '9007199254740993', y: 1.5 });
});

test('prototype keys are ordinary names', () => {
  expect(JSON.stringify(withOf('__proto__: { a: 1 }, constructor: 2'))).toBe('{"__proto__":{"a":1},"constructor":2}');
  const { tasks } = compile('tasks: { constructor: { uses: set }, b: { uses: set, after: constructor } }');
  expect(tasks[1]?.needs).toEqual([{ task: 'constructor', need: 'output' }]);
  expect(problemsOf('tasks: { b: { uses: set, after: toString } }')).toMatchObject([{ code: 'UNKNOWN_TASK' }]);
});

test('anchors and merge keys work', () => {
  expect(withOf('a: &base { x: 1, y: 1 }, b: { y: 2, <<: *base }')).toEqual({ a: { x: 1, y: 1 }, b: { x: 1, y: 2 } });
});

const bomb = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`).join('\n');

test.each([
  ['a repeated task id', 'tasks:\n  a: { uses: set }\n  a: { uses: set }', 'DUPLICATE_KEY', 3],
  ['a repeated task id in JSON', '{"tasks": {\n"a": {"uses": "set"},\n"a": {"uses": "set"}}}', 'DUPLICATE_KEY', 3],
  ['a wrong node in JSON', '{"tasks": {\n"a": {\n"uses": "nope"}}}', 'UNKNOWN_NODE', 3],
  ['an alias bomb', `a0: &a0 x\n${bomb}`, 'LIMIT_EXCEEDED', expect.any(Number)],
  ['an alias of itself', 'tasks: &a\n  a: *a', 'INVALID_SYNTAX', 2],
  ['a condition that YAML takes for a tag', 'tasks:\n  a:\n    uses: set\n    when: ! inputs.x', 'INVALID_SYNTAX', 4],
  ['two documents', `${CLEAN}---\n${CLEAN}`, 'INVALID_SYNTAX', 8],
  ['nothing', '', 'INVALID_VALUE', 1],
  ['nesting of 101', `tasks: ${'['.repeat(100)}${']'.repeat(100)}`, 'LIMIT_EXCEEDED', 1],
  ['nesting of 100,000', `{"tasks": ${'['.repeat(100_000)}${']'.repeat(100_000)}}`, 'LIMIT_EXCEEDED', 1],
  ['megabytes of open brackets', `tasks: ${'['.repeat(8_000_000)}`, 'LIMIT_EXCEEDED', 1],
  ['megabytes of stray brackets', `tasks: {}\n${']'.repeat(8_000_000)}`, 'INVALID_SYNTAX', 2],
  ['more than 8 MiB', `${CLEAN}# ${'é'.repeat(4_200_000)}`, 'LIMIT_EXCEEDED', undefined],
])('a file with %s is refused', (_, text, code, line) => {
  expect(problemsOf(text).map((problem) => [problem.code, problem.line])).toEqual([[code, line]]);
});

test.each(['with: { x: ${{ inputs.x }} }', 'when: ${{ inputs.x ? true : false }}'])('%s asks for quotes', (line) => {
  expect(problemsOf(`tasks:\n  a:\n    uses: set\n    ${line}`)).toMatchObject([
    { line: 4, message: expect.stringContaining('quotes') },
  ]);
});

test.each([
  [`\`\`\`yaml\n${CLEAN}\`\`\``, '```yaml'],
  [`name:\u00a0orders\n${CLEAN}`, 'no-break space'],
])('a pasted file that is not YAML is refused with the cause', (text, cause) => {
  expect(problemsOf(text)).toMatchObject([{ line: 1, message: expect.stringContaining(cause) }]);
});

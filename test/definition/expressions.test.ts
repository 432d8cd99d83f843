import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { BraidError } from '../../src/values/errors.js';
import { compileTemplate, escapeExpressions } from '../../src/expressions/compile.js';
import { FUNCTIONS } from '../../src/expressions/functions/index.js';
import { render, renderWithSecrets, type Scope } from '../../src/expressions/render.js';
import { exported } from '../../src/values/exact.js';
import type { Json, JsonObject } from '../../src/values/json.js';
import { errorOf } from './contracts.js';

const tasks: Record<string, object> = {
  'get-order': { status: 'success', output: { body: { total: 5 } } },
  skipped: { status: 'skipped' },
  failed: { status: 'failure', output: { status_code: 500 }, error: { code: 'HTTP', message: 'Refused' } },
  安排: { status: 'success', output: { n: 1 } },
};
const sample = {
  qty: 3,
  none: null,
  text: '${{ 1 }}',
  items: [
    { sku: 'b', n: 2 },
    { sku: 'a', n: 1 },
    { sku: 'b', n: 4 },
  ],
};
const scopeOf = (inputs: JsonObject = sample, repeat?: JsonObject): Scope => ({
  inputs,
  repeat,
  run: () => ({ id: 'r1', started_at: '2027-01-02T09:30:00.000Z', conversation_id: null }),
  task: (id) => ({ status: '', output: null, error: null, duration_ms: 1, attempts: 1, collected: null, ...tasks[id] }),
});
const carried = (value: Json) => JSON.parse(JSON.stringify(compileTemplate(value)));
const rendered = (value: Json, scope = scopeOf()) => render(carried(value), scope, { spent: 0 });
const value = (source: string, scope?: Scope) => rendered(`\${{ ${source} }}`, scope);
const jsonValue = fc.jsonValue({ maxDepth: 3 }).map((any) => JSON.parse(JSON.stringify(any)) as Json);

test.each<[string, Json]>([
  ['[inputs.qty * 1.5, 7 / 2, 7 % 4, -inputs.qty + 1, 0 * -1, 0x10 + 1u]', [4.5, 3.5, 3, -2, 0, 17]],
  ['[1 == 1.0, [1, {"a": 2}] == [1, {"a": 2}], "1" == 1, null != false, "a" < "b"]', [true, true, false, true, true]],
  ['[2 in [1, 2], "qty" in inputs, "constructor" in inputs]', [true, true, false]],
  ['inputs.qty > 2 ? "many" : inputs.missing', 'many'],
  ['[inputs.missing && false, true || inputs.missing, inputs.missing || true]', [false, true, true]],
  ['[has(inputs.qty), has(inputs.none), has(inputs.a.b.c), has(inputs.toString)]', [true, true, false, false]],
  ['[has(tasks.failed.error), has(tasks.skipped.error), has(run.conversation_id)]', [true, false, false]],
  ['[inputs.?a.b.orValue(1), inputs.?qty.orValue(1), inputs.items[?9].sku, inputs.?a.hasValue()]', [1, 3, null, false]],
  ['inputs.items.filter(i, i.n > 1).map(i, i.sku + string(i.n))', ['b2', 'b4']],
  ['inputs.items.map(i, i.sku == "a", {i.sku: i.n})', [{ a: 1 }]],
  ['[[1, 2].all(n, n > 0), [1, 2].exists(n, n > 2), [1, 2].exists_one(n, n > 1)]', [true, false, true]],
  ['[1, 2].map(a, [10, 20].map(b, a + b)).flatten()', [11, 21, 12, 22]],
  ['[1].map(run, run + 1)', [2]],
  ['inputs.items.sortBy(i, -i.n).map(i, i.n)', [4, 2, 1]],
  ['inputs.items.groupBy(i, i.sku).transformMap(k, rows, rows.map(r, r.n).sum())', { a: 1, b: 6 }],
  ['["a", "b"].transformList(i, v, i > 0, v + string(i))', ['b1']],
  ['cel.bind(n, inputs.qty + 1, n * n)', 16],
  ['[" Ab ".trim().lowerAscii(), "éa".upperAscii(), "éa".upper(), "7".padStart(3, "0")]', ['ab', 'éA', 'ÉA', '007']],
  [
    '["a,b,".split(","), "a,b,c".split(",", 2), "a😀".split("")]',
    [
      ['a', 'b', ''],
      ['a', 'b,c'],
      ['a', '😀'],
    ],
  ],
  ['[[1, "a"].join("-"), "a.a.a".replace(".", "$&"), "aaa".replace("a", "b", 2)]', ['1-a', 'a$&a$&a', 'bba']],
  ['[size("😀b"), "😀bc".substring(1, 2), "😀bb".indexOf("b"), "abab".indexOf("a", 1)]', [2, 'b', 1, 2]],
  ['["A-12".matches(r"^[A-Z]-\\d+$"), "id=7;".extract("id=([0-9]+)"), "x".extract("y")]', [true, '7', null]],
  ['[[3, 10, 2].sort(), [1, 2, 3].slice(-2), range(1, 3), lists.range(1)]', [[2, 3, 10], [2, 3], [1, 2], [0]]],
  ['[{"a": 1, "b": 2}, {"b": 2, "a": 1}, 1, "1"].distinct().size()', 3],
  ['[[1, 2, 3].chunk(2), [].first(), [1, 2].last(), [1, 2].reverse()]', [[[1, 2], [3]], null, 2, [2, 1]]],
  ['{"a": 1, "b": 1}.merge({"b": 2}).values()', [1, 2]],
  ['[min([3, 1]), math.greatest(1, 5), round(1.005, 2), math.round(-2.5), 2.toFixed(2)]', [1, 5, 1.01, -3, '2.00']],
  [
    '[int("12"), int(-1.9), double(" 1.5 "), bool("true"), type(1), type([]) == list]',
    [12, -1, 1.5, true, 'number', true],
  ],
  [
    '["a b&é".urlEncode(), toJson("a"), fromJson("[12345678901234567890]")]',
    ['a%20b%26%C3%A9', '"a"', ['12345678901234567890']],
  ],
  ['timestamp(run.started_at) + duration("1d2h")', '2027-01-03T11:30:00.000Z'],
  ['timestamp("2027-01-02T10:00:00+01:00") - timestamp("2027-01-02")', 32_400],
  ['"2027-01-02T10:00:00+01:00" < run.started_at', true],
  [
    '[run.started_at.getHours("-10:00"), run.started_at.date("-10:00"), run.started_at.getDayOfWeek()]',
    [23, '2027-01-01', 6],
  ],
  ['tasks.get-order.output.body.total-1 + tasks["get-order"].attempts + tasks.安排.output.n', 6],
  ['[tasks.skipped.output.a.b[0], tasks.failed.output.body.id, tasks.failed.output.status_code]', [null, null, 500]],
  ['[tasks.get-order.error.message, tasks.failed.error.message, "tasks.a-b"]', [null, 'Refused', 'tasks.a-b']],
])('%s', (source, expected) => {
  expect(exported(value(source))).toEqual(expected);
});

describe('templates', () => {
  test('one expression keeps its type, and several are joined as text', () => {
    expect(rendered({ a: '${{ inputs.qty }}', b: ['${{ 1 }}-${{ {"a": {"b": "}}"}} }}'], c: '${{ [1] }}\n' })).toEqual({
      a: 3,
      b: ['1-{"a":{"b":"}}"}}'],
      c: [1],
    });
  });

  test('a key can hold an expression', () => {
    expect(rendered({ 'n${{ inputs.qty }}': 1 })).toEqual({ n3: 1 });
  });

  test('data is never evaluated', () => {
    expect(rendered('a ${{ inputs.text }}')).toBe('a ${{ 1 }}');
  });

  test('escaped text comes back unchanged', () => {
    const text = fc.string({ unit: fc.constantFrom('${{', '}}', '$', '{', "'", '"', '\n', 'a') });
    fc.assert(
      fc.property(fc.dictionary(text, text, { noNullPrototype: true }), (any) => {
        expect(rendered(escapeExpressions(any))).toEqual(any);
      }),
      { seed: 1 },
    );
  });

  test('prototype keys are ordinary names', () => {
    const built = value('{"__proto__": {"polluted": 1}, "constructor": 2}');
    expect(JSON.stringify(built)).toBe('{"__proto__":{"polluted":1},"constructor":2}');
    expect(value('["__proto__", "constructor"].groupBy(k, k).keys()')).toEqual(['__proto__', 'constructor']);
    expect(errorOf(() => value('inputs.constructor')).code).toBe('MISSING_FIELD');
    expect(errorOf(() => value('inputs.items.length')).code).toBe('MISSING_FIELD');
  });

  test('the last turn of a loop reads as null until one has succeeded', () => {
    const next = (last: Json) => value('repeat.last.output.body.next', scopeOf({}, { index: 0, last }));
    expect(next(null)).toBeNull();
    expect(next({ status: 'failure', output: {} })).toBeNull();
    expect(errorOf(() => next({ status: 'success', output: { body: {} } })).code).toBe('MISSING_FIELD');
  });

  test('an error from a withheld value is not absorbed', () => {
    const withheld = () => {
      throw new BraidError('LIMIT_EXCEEDED', 'Left out.');
    };
    const inputs = Object.defineProperty({}, 'results', { get: withheld });
    expect(errorOf(() => value('inputs.results == [] || true', scopeOf(inputs))).code).toBe('LIMIT_EXCEEDED');
  });
});

test.each([
  [
    'tasks.get-order.output.body.totl',
    'MISSING_FIELD',
    'tasks["get-order"].output.body has no field "totl". Did you mean "total"?',
  ],
  ['inputs.items.map(item, item.skus)', 'MISSING_FIELD', 'item has no field "skus". Did you mean "sku"?'],
  ['inputs.items[3]', 'MISSING_FIELD', 'inputs.items has no item 3: its size is 3.'],
  ['inputs.none.a', 'MISSING_FIELD', 'inputs.none is null'],
  ['1 / 0', 'EXPRESSION_ERROR', 'Division by zero'],
  ['1e308 * 10', 'EXPRESSION_ERROR', 'not a finite number'],
  ['"n" + 1', 'EXPRESSION_ERROR', 'string()'],
  ['inputs.qty ? 1 : 2', 'EXPRESSION_ERROR', 'needs true or false'],
  ['int("12345678901234567890")', 'EXPRESSION_ERROR', 'Keep it as a string'],
  ['timestamp("2027-02-30")', 'EXPRESSION_ERROR', 'needs a date'],
  ['timestamp("2027-01-02T09:30:00")', 'EXPRESSION_ERROR', 'with an offset'],
  ['input.qty', 'UNKNOWN_VARIABLE', 'Did you mean "inputs"?'],
  ['inputs.content-type', 'UNKNOWN_VARIABLE', 'in brackets'],
  ['"a".startWith("a")', 'UNKNOWN_FUNCTION', 'Did you mean "startsWith"?'],
  ['"a".constructor()', 'UNKNOWN_FUNCTION', 'no function'],
  ['"a".trim(1)', 'INVALID_EXPRESSION', 'takes 1'],
  ['"a".matches("(?=a)")', 'EXPRESSION_ERROR', 'not an RE2 pattern'],
  ['tasks[inputs.text].output', 'INVALID_EXPRESSION', 'written out'],
  ['1 +', 'INVALID_EXPRESSION', 'at its end'],
  ['9007199254740993', 'INVALID_EXPRESSION', 'Write it as a string'],
])('%s is refused', (source, code, message) => {
  expect(errorOf(() => value(source))).toMatchObject({ code, message: expect.stringContaining(message) });
});

describe('cost', () => {
  const large = scopeOf({
    text: 'a'.repeat(2_000_000),
    rows: Array.from({ length: 100_000 }, (_, id) => ({ id, name: `row ${id}` })),
  });
  const doubled = (times: number, first: string, step: string) => `[${first}]${`.map(x, ${step})`.repeat(times)}[0]`;

  test('100,000 items can be mapped to objects, and the meter counts it', () => {
    const meter = { spent: 5 };
    const template = compileTemplate(
      '${{ inputs.rows.map(r, {"id": r.id, "input_data": {"label": r.name + "!", "n": r.id * 2}}) }}',
    );
    expect(render(template, large, meter)).toHaveLength(100_000);
    expect(meter.spent).toBeGreaterThan(1_000_000);
  });

  test.each([
    'inputs.rows.map(a, inputs.rows.map(b, 1))',
    'inputs.rows.exists(a, !(a in inputs.rows))',
    'inputs.rows.exists(a, a.missing)',
    'inputs.rows.map(a, inputs.text.contains("b"))',
    'inputs.rows.map(a, inputs.text).join()',
    'inputs.text.replace("a", inputs.text)',
    'inputs.text.matches("(a|aa){500}b")',
    'range(1000000000000)',
    '"".padEnd(1000000000000)',
    doubled(60, '"ab"', 'x + x'),
    doubled(60, '[1]', 'x + x'),
    `toJson(${doubled(60, '1', '[x, x]')})`,
    `${doubled(60, '1', '[x, x]')} == ${doubled(60, '1', '[x, x]')}`,
    `${doubled(60, '1', '[x, x]')}.flatten(99)`,
  ])('%s runs out of budget', (source) => {
    expect(errorOf(() => value(source, large)).code).toBe('EXPRESSION_TOO_COSTLY');
  });

  test('a pattern that would backtrack is answered', () => {
    expect(value(`"${'a'.repeat(200)}!".matches("^(a+)+$")`)).toBe(false);
  });

  test('a render costs the same whether or not the worker has seen its pattern', () => {
    const template = compileTemplate('${{ "a".matches(inputs.pattern) }}');
    const [first, second] = [{ spent: 0 }, { spent: 0 }];
    for (const meter of [first, second]) render(template, scopeOf({ pattern: 'never seen' }), meter);
    expect(second).toEqual(first);
  });

  test.each(['!'.repeat(50_000) + 'true', '1' + '+1'.repeat(5000), '('.repeat(5000)])(
    'deep nesting is refused',
    (source) => {
      expect(errorOf(() => value(source)).code).toBe('INVALID_EXPRESSION');
    },
  );

  test('any function on any values gives JSON or a clear error', () => {
    const argument = fc.oneof(
      jsonValue,
      fc.string(),
      fc.integer({ min: -20, max: 20 }),
      fc.constant('2027-01-02T09:30Z'),
    );
    const call = fc
      .constantFrom(...FUNCTIONS)
      .chain(([name, { least, most }]) =>
        fc.tuple(fc.constant(name), fc.array(argument, { minLength: least, maxLength: Math.min(most, 4) })),
      );
    fc.assert(
      fc.property(call, ([name, args]) => {
        let result: Json;
        try {
          result = value(`${name}(${args.map((_, index) => `inputs.args[${index}]`).join()})`, scopeOf({ args }));
        } catch (error) {
          expect(error).toBeInstanceOf(BraidError);
          return;
        }
        expect(JSON.parse(JSON.stringify(result))).toEqual(result);
      }),
      { seed: 1, numRuns: 5000 },
    );
  });
});

describe('secrets', () => {
  const slotted = (input: Json) => renderWithSecrets(carried(input), scopeOf(), { spent: 0 });

  test('each place that holds one is left empty and described', () => {
    const input = {
      a: 'Bearer ${{ secrets.A }} ${{ inputs.qty }}',
      b: '${{ ["x"] + [{"k": "id:" + (inputs.qty > 1 ? secrets.B : secrets.C)}] }}',
      c: 'plain ${{ inputs.qty }}',
    };
    expect(slotted(input)).toEqual({
      value: { a: '', b: ['x', { k: '' }], c: 'plain 3' },
      secrets: [
        { path: ['a'], parts: ['Bearer ', { secret: 'A' }, ' ', '3'] },
        { path: ['b', 1, 'k'], parts: ['id:', { secret: 'B' }] },
      ],
    });
  });

  test.each(['size(secrets.A)', 'secrets.A == "x"', '[secrets.A][0]', '{secrets.A: 1}', '[1].map(n, secrets.A)'])(
    '%s is refused before the run',
    (source) => {
      expect(errorOf(() => compileTemplate(`\${{ ${source} }}`)).code).toBe('SECRET_NOT_ALLOWED');
    },
  );

  test('a secret is never written into JSON text, or given by a plain render', () => {
    expect(errorOf(() => slotted({ a: 'x${{ [secrets.A] }}' })).code).toBe('EXPRESSION_ERROR');
    expect(errorOf(() => value('secrets.A')).code).toBe('EXPRESSION_ERROR');
  });
});

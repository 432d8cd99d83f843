import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exported } from '../../src/values/exact.js';
import { parseJson, stringifyJson } from '../../src/values/json-text.js';
import { jsonText } from '../data/json-texts.js';

test.each([
  ['9007199254740991', 9007199254740991],
  ['9007199254740993', '9007199254740993'],
  ['{"a":[-12345678901234567890, 0.12345678901234567890123]}', { a: ['-12345678901234567890', 0.12345678901234568] }],
  [
    '["\\\\", 12345678901234567890, "\\" 12345678901234567890"]',
    ['\\', '12345678901234567890', '" 12345678901234567890'],
  ],
  ['[1e21, 1e999]', [1e21, '1e999']],
])('%s acts as a double, or as a string if that would lose its last digits', (text, value) => {
  expect(exported(parseJson(text))).toEqual(value);
});

test('what is not JSON is refused', () => {
  expect(() => parseJson('{ 12345678901234567890: 1 }')).toThrow(SyntaxError);
});

test('__proto__ is an ordinary key', () => {
  expect(Object.keys(parseJson('{"__proto__":{"id":12345678901234567890}}') as object)).toEqual(['__proto__']);
});

test('any JSON is written as it was read', () => {
  const property = fc.property(jsonText, (text) => {
    expect(stringifyJson(JSON.parse(JSON.stringify(parseJson(text))))).toBe(text);
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test.each([String.raw`{ "\uD800" : "1" }`, '{"\ud800":"1"}'])('%s cannot pose as a number', (text) => {
  expect(exported(parseJson(text))).toEqual({ '\ud800': '1' });
});

test('a long id changes nothing around it', () => {
  const around = fc.oneof(fc.string({ unit: fc.constantFrom('"', '\\', ' ', '1234567890123456789') }), fc.integer());
  const property = fc.property(fc.array(around), fc.bigInt({ min: 2n ** 53n }), (values, id) => {
    const text = JSON.stringify(values);
    expect(exported(parseJson(`[${text},${id},${text}]`))).toEqual([values, String(id), values]);
  });
  fc.assert(property, { seed: 1 });
});

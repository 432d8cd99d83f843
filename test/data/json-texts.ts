// Arbitrary JSON as text, since no JavaScript value can hold every number. Strings are written as JSON.stringify does.
import fc from 'fast-check';

/** Data that has the shapes in which Braid keeps an exact number and escapes a key. */
export const LOOK_ALIKE = String.raw`{"a":{"\ud800":"1.10"},"\ud800":"7","\ud800\ud800":{"\ud800\ud800\ud800":"1"}}`;

const number = fc.oneof(
  fc.stringMatching(/^-?(0|[1-9]\d{0,29})(\.\d{1,30})?([eE][+-]?\d{1,4})?$/, { size: 'medium' }),
  fc.stringMatching(/^-?(0|[1-9]\d{14,16})(\.0{0,8}\d{1,3})?$/),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
  fc.constantFrom('-0', '-0.0', '1.0', '9007199254740992', '9007199254740993', '100000000000000000000', '1e999'),
);
const pieces = ['\ud800', '"', '\\', '\\ud800', '{"', '":"', '"}', ':', ',', ' ', '1.10', '${{ 1 }}', 'é', '\u{10000}'];
const text = fc.oneof(fc.string({ unit: fc.constantFrom(...pieces), maxLength: 6 }), number, fc.string());
// JavaScript puts keys such as "7" first, and the order of a map's keys means nothing in JSON.
const key = fc
  .oneof(fc.constantFrom('__proto__', 'constructor', 'toJSON', '\ud800', '\ud800\ud800', ''), text)
  .filter((name) => !/^\d+$/.test(name));

export const { jsonText } = fc.letrec<{ jsonText: string }>((tie) => ({
  jsonText: fc.oneof(
    { maxDepth: 3 },
    number,
    number.map((digits) => JSON.stringify({ '\ud800': digits })),
    text.map((value) => JSON.stringify(value)),
    fc.constantFrom('null', 'true', 'false', LOOK_ALIKE),
    fc.array(tie('jsonText'), { maxLength: 4 }).map((items) => `[${items.join()}]`),
    fc
      .uniqueArray(fc.tuple(key, tie('jsonText')), { maxLength: 4, selector: ([name]) => name })
      .map((entries) => `{${entries.map(([name, value]) => `${JSON.stringify(name)}:${value}`).join()}}`),
  ),
}));

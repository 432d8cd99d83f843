import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fitContext, isContext } from '../../src/nodes/conversation.js';

const message = fc.record({
  role: fc.constantFrom('system', 'user', 'assistant'),
  content: fc.string({ unit: 'grapheme', maxLength: 120, size: 'max' }),
});
const contexts = fc.record({
  history: fc.array(message, { maxLength: 30 }),
  session_id: fc.string(),
  notes: fc.string({ maxLength: 600, size: 'max' }),
});
const bytes = (value) => Buffer.byteLength(JSON.stringify(value));

test('a fitted context is valid, within the limit, and untouched if it already was', () => {
  const property = fc.property(contexts, fc.integer({ min: 14, max: 5000 }), (context, limit) => {
    const fitted = fitContext(context, limit);
    expect(isContext(fitted.context)).toBe(true);
    expect(bytes(fitted.context)).toBeLessThanOrEqual(limit);
    expect(fitted.truncated).toBe(bytes(context) > limit);
    if (!fitted.truncated) expect(fitted.context).toEqual(context);
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});

test('system messages and the newest turns stay, around one note', () => {
  const turns = Array.from({ length: 40 }, (_, n) => ({ role: 'user', content: `turn ${n}`.padEnd(60, '.') }));
  const rules = { role: 'system', content: 'Be brief.' };
  const { history, session_id } = fitContext({ history: [rules, ...turns], session_id: 's' }, 500).context;
  expect(history).toEqual([
    rules,
    { role: 'system', content: expect.stringContaining('37 of 41') },
    ...turns.slice(-3),
  ]);
  expect(session_id).toBe('s');
});

test('a newest turn that alone is too large is cut, not dropped', () => {
  const { history } = fitContext({ history: [{ role: 'assistant', content: '😀'.repeat(1000) }] }, 400).context;
  expect(history.at(-1).content).toMatch(/^(😀)+…$/u);
});

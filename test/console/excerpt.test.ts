import fc from 'fast-check';
import { expect, test } from 'vitest';
import { excerpt } from '../../console/ui/excerpt.js';

test('an excerpt is the start of the whole JSON, and says whether there is more', () => {
  const property = fc.property(fc.jsonValue(), fc.nat(80), fc.constantFrom(0, 2), (value, length, indent) => {
    const whole = JSON.stringify(value, null, indent);
    const isCut = whole.length > length;
    expect(excerpt(value, length, indent)).toEqual({ text: isCut ? `${whole.slice(0, length)}…` : whole, isCut });
  });
  fc.assert(property, { seed: 9, numRuns: 2000 });
});

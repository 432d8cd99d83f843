// A run that 0.1.0 started, its retries and their descendants give each node the input that it would have had then.
import { withPlainNumbers } from '../values/exact.js';
import { omit, own, type JsonObject } from '../values/json.js';

const DURATION_PORTS = { 'utils/delay': 'duration', 'tools/schedule': 'run_at' };

export function legacyInput(uses: string, given: JsonObject): JsonObject {
  const input = withPlainNumbers(given);
  if (uses === 'utils/set') return omit(input, ['__proto__']);
  const port = own(DURATION_PORTS, uses);
  const text = port && input[port];
  // `6M` was six minutes.
  return port && typeof text === 'string' && /^[\d\s.dm]+$/i.test(text)
    ? { ...input, [port]: text.toLowerCase() }
    : input;
}

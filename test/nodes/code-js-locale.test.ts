import { expect, test } from 'vitest';
import { codeJs } from '../../src/nodes/code-js/node.js';
import { failureOf, runEffect } from './run-effect.js';

// Scripts' threads take the zone of the process.
process.env.TZ = 'Asia/Tokyo';

const LATE = "new Date('2027-03-31T22:30:00Z')";
const run = (script) => runEffect(codeJs, { script, timeout_ms: 60_000 });

test.each([
  [`${LATE}.getDate()`, 31],
  ["[new Date(2027, 0, 1), new Date('2027-01-01T09:00')]", ['2027-01-01T00:00:00.000Z', '2027-01-01T09:00:00.000Z']],
  [`${LATE}.toLocaleDateString('sv-SE', { timeZone: 'Europe/Berlin' })`, '2027-04-01'],
  [`${LATE}.toLocaleTimeString('de-DE')`, '22:30:00'],
  [`${LATE}.toLocaleString(undefined, { month: 'long' })`, 'March'],
  ["(1234.5).toLocaleString('de-DE', { minimumFractionDigits: 2 })", '1.234,50'],
  ["(2n ** 64n).toLocaleString('en-US')", '18,446,744,073,709,551,616'],
  ["['a10', 'a9'].sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))", ['a9', 'a10']],
  ["'i'.toLocaleUpperCase('tr')", 'İ'],
  ["[1.5, 2.5].toLocaleString('de-DE')", '1,5,2,5'],
])('%s gives %j', async (script, result) => expect(await run(script)).toEqual({ result }));

test.each([
  [`${LATE}.toLocaleString('en', { timeZone: 'Mars/Olympus' })`, /Mars\/Olympus/],
  ["(1).toLocaleString('zz')", /"zz"/],
])('%s fails, and says why', async (script, cause) => expect((await failureOf(run(script))).message).toMatch(cause));

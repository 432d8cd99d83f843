import { describe, expect, it } from 'vitest';
import { allRecordings, readRecording } from './recordings.js';
import { RECORDER_HOST, tracesIn } from './traces.js';

describe('the search for traces of a machine', () => {
  it.each([
    ['an identity', '\x12\x0b4711@laptop\x1a'],
    ["an identity of Temporal's server", 'temporal-system@laptop@default'],
    ['a stack trace', 'at run (file:///code/braid/effects.js:1:1)'],
    ['a folder in a binary value of a dump', `VALUES ('\\x${Buffer.from('/home/ada').toString('hex')}');`],
  ])('finds %s', (_name, text) => {
    expect(tracesIn(Buffer.from(text))).toHaveLength(1);
  });
});

describe.each(allRecordings())('the recording of $version on $store', (recording) => {
  it('names no host or folder', async () => {
    const files = await readRecording(recording);
    // The identities can be read in the raw bytes, so the search would see another host name in them.
    expect(files['temporal.db'].includes(`@${RECORDER_HOST}`)).toBe(true);
    for (const [name, bytes] of Object.entries(files)) expect(tracesIn(bytes), name).toEqual([]);
  });
});

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { afterAll, inject } from 'vitest';
import { useBraid } from '../support/braid.js';
import { callNode } from './flows.js';
import { bindAsItIs, defineNode } from './product.js';
import { copyStore } from './sets.js';

/** A Braid on a copy of the set's store. `fixture/call` always succeeds there, and tells `onCall`. */
export function useSet(set: string, { onCall = (_input, _context) => {}, ...options } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'braid-upgrade-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const node = callNode((input, context) => {
    onCall(input, context);
    return input;
  });
  return useBraid(async () => {
    const temporal = { address: inject('temporalAddress'), taskQueue: basename(folder) };
    const settings = { ...copyStore(set, folder), temporal, nodes: [defineNode(node)], ...options };
    await bindAsItIs(settings);
    return settings;
  });
}

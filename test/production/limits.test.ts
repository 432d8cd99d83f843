import { afterAll, beforeAll, describe, expect, inject, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { limitCases, requestFor, startBystander, startByteServer, tryLimit } from './limit-cases.js';

const server = await startByteServer();
let cluster;

beforeAll(async () => {
  const env = { NODE_OPTIONS: '--max-old-space-size=512' };
  cluster = await startCluster({ env, temporalAddress: inject('temporalAddress') });
});
afterAll(async () => {
  server.close();
  await cluster.stop();
});

describe.each([
  ['standard', false],
  ['express', true],
])('%s, with 512 MB of heap', (_mode, express) => {
  const quick = limitCases(server.url, express).flatMap((limitCase) =>
    ['under', 'over']
      .filter((side) => !limitCase.heavy?.includes(side))
      .map((side) => [side, limitCase.limit, limitCase]),
  );

  test.each(quick)('%s the limit of %s, the answer is right and other runs go on', async (side, _limit, limitCase) => {
    const endBystander = startBystander(cluster.call, server.url);
    const problem = await tryLimit(cluster.call, limitCase, side, requestFor(limitCase, side, 100));
    await endBystander();
    expect(problem).toBeUndefined();
  });
});

// Tries each limit just under and well over, on Postgres, while small runs go on beside it.
// Usage: node bench/limits.js [pattern of limits] [standard|express] [under|over]
import { startCluster } from '../test/support/cluster.js';
import { peakMemoryMb } from '../test/support/role.js';
import { limitCases, requestFor, startBystander, startByteServer, tryLimit } from '../test/production/limit-cases.js';

const HEAP_MB = 2048;
const CAP_SECONDS = { under: 600, over: 30 };
const [only = '', onlyMode, onlySide] = process.argv.slice(2);

const server = await startByteServer();
const cluster = await startCluster({ env: { NODE_OPTIONS: `--max-old-space-size=${HEAP_MB}` } });
const roles = [...cluster.apis, ...cluster.workers];

async function measure(limitCase, side) {
  const request = requestFor(limitCase, side, CAP_SECONDS[side]);
  const endBystander = startBystander(cluster.call, server.url);
  const endWatch = roles.map((role) => peakMemoryMb(role));
  const began = performance.now();
  let problem = await tryLimit(cluster.call, limitCase, side, request).catch(String);
  const seconds = ((performance.now() - began) / 1000).toFixed(1);
  const times = await endBystander().catch((error) => void (problem ??= error.message));
  const [api, worker] = endWatch.map((end) => end());
  if (roles.some(({ isReady }) => !isReady)) problem = `A process ended. ${problem}`;
  // What one case left in memory must not count against the next.
  if (problem || Math.max(api, worker) > 600)
    await Promise.all(roles.map((role) => role.kill().then(() => role.start())));
  if (problem) process.exitCode = 1;
  return [limitCase[side], seconds, Math.round(Math.max(...(times ?? []))), api, worker, problem ?? 'ok'];
}

try {
  console.log('| limit | mode | side | size | seconds | slowest bystander, ms | API, MB | worker, MB | verdict |');
  for (const mode of onlyMode ? [onlyMode] : ['standard', 'express']) {
    for (const limitCase of limitCases(server.url, mode === 'express')) {
      if (!new RegExp(only).test(limitCase.limit)) continue;
      for (const side of onlySide ? [onlySide] : ['under', 'over'])
        console.log(`| ${[limitCase.limit, mode, side, ...(await measure(limitCase, side))].join(' | ')} |`);
    }
  }
} finally {
  server.close();
  await cluster.stop();
}

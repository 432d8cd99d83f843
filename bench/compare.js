// Braid, through its HTTP API, beside DBOS and hand-written Temporal. They take turns, round after round.
// Usage: npm run bench -- [--rounds 3] [--only express|standard]
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startPostgres } from '../test/support/postgres.js';
import { startBraid } from './harness/braid.js';
import { figure, median, printTable, spread } from './harness/figures.js';
import { startDbos, startStockTemporal, startTunedTemporal } from './harness/peers.js';
import { inParallel, onExit, staged, startTarget } from './harness/stage.js';
import { AT_ONCE, CHAIN_STEPS, ITEM_STEPS } from './peers/work.js';

const { values: flags } = parseArgs({
  options: { rounds: { type: 'string', default: '3' }, only: { type: 'string' } },
});

function worksOf(target, { chainsAlone, chainsTogether, batches }) {
  return [
    {
      name: `chain of ${CHAIN_STEPS}, ms`,
      lowerIsBetter: true,
      async measure({ chain }) {
        const times = [];
        for (let item = 0; item < chainsAlone; item++) times.push(await target.time(CHAIN_STEPS, () => chain(item)));
        return median(times);
      },
    },
    {
      name: `${AT_ONCE} chains at once, runs/s`,
      measure: async ({ chain }) =>
        (1000 * chainsTogether) /
        (await target.time(chainsTogether * CHAIN_STEPS, () => inParallel(chainsTogether, AT_ONCE, chain))),
    },
    ...batches.map((items) => ({
      name: `batch of ${figure(items)}, items/s`,
      measure: async ({ batch }) => (1000 * items) / (await target.time(items * ITEM_STEPS, () => batch(items))),
    })),
  ];
}

/** The first round warms up, and is not counted. */
async function compare(works, braids, peers) {
  const sides = Object.entries({ ...braids, ...peers });
  const samples = Object.fromEntries(sides.map(([name]) => [name, works.map(() => [])]));
  for (let round = 0; round <= Number(flags.rounds); round++) {
    for (const [index, work] of works.entries()) {
      for (const [name, side] of round % 2 ? sides.toReversed() : sides) {
        if (!side.chain && index < 2) continue;
        const sample = await work.measure(side);
        if (round > 0) samples[name][index].push(sample);
        // What one side still does in the background must not be charged to the next.
        await sleep(500);
      }
    }
  }

  const rows = sides.map(([name]) => [name, ...samples[name].map((taken) => (taken.length > 0 ? spread(taken) : ''))]);
  for (const braid of Object.keys(braids)) {
    for (const peer of Object.keys(peers)) {
      const times = (work, index) =>
        (median(samples[braid][index]) / median(samples[peer][index])) ** (work.lowerIsBetter ? -1 : 1);
      rows.push([
        `${braid} against ${peer}`,
        ...works.map(times).map((ratio) => (Number.isNaN(ratio) ? '' : `${ratio.toFixed(2)}x`)),
      ]);
    }
  }
  printTable(['', ...works.map(({ name }) => name)], rows);
}

async function express(target) {
  const postgres = await startPostgres();
  onExit(postgres.stop);
  const dbos = await startDbos(target, await postgres.createDatabase());
  const braids = {
    'Braid express': (await startBraid(target)).express,
    'Braid express on Postgres': (await startBraid(target, { DATABASE_URL: await postgres.createDatabase() })).express,
  };
  const peers = { DBOS: dbos, 'DBOS with a queue': { batch: dbos.queuedBatch } };
  await compare(worksOf(target, { chainsAlone: 30, chainsTogether: 200, batches: [2000] }), braids, peers);
}

async function standard(target) {
  const braids = { 'Braid standard': (await startBraid(target)).standard };
  const peers = {
    'Temporal, stock': await startStockTemporal(target),
    'Temporal, tuned': await startTunedTemporal(target),
  };
  // Past 250 items, Braid's lanes run in workflows of their own.
  await compare(worksOf(target, { chainsAlone: 3, chainsTogether: 60, batches: [150, 300] }), braids, peers);
}

await staged(async () => {
  const target = await startTarget();
  if (flags.only !== 'standard') await express(target);
  if (flags.only !== 'express') await standard(target);
});

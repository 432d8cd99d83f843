import { setTimeout as sleep } from 'node:timers/promises';

/** Of every eight kills. */
const VICTIMS = ['worker', 'worker', 'worker', 'api', 'temporal', 'temporal', 'postgres', 'postgres'];
/** Longer than a heartbeat's timeout, so that Temporal gives up on workers that are still alive. */
const LONG_OUTAGE_MS = 12_000;

/** When each kill comes, what it hits, and how long that stays down. Outages may overlap. */
export function planFaults(random, kills, spanMs) {
  const victims = [];
  while (victims.length < kills) victims.push(...random.shuffled(VICTIMS));
  return victims.slice(0, kills).map((victim, index) => ({
    victim,
    atMs: ((index + random.between(0.2, 1.2)) * spanMs) / kills,
    downMs: random.chance(0.15) ? LONG_OUTAGE_MS : random.between(0, 2500),
    choice: random.between(0, 1),
  }));
}

/** Braid exits if Postgres or Temporal is down when it starts, and a supervisor then starts it again. */
async function revive(target) {
  for (let tries = 1; ; tries++) {
    try {
      return await target.start();
    } catch (error) {
      if (tries === 100) throw error;
      await sleep(1000);
    }
  }
}

/** Resolves once every kill has been made and all is up again. */
export async function injectFaults(cluster, plan, say) {
  const targets = {
    worker: cluster.workers,
    api: cluster.apis,
    temporal: [cluster.temporal],
    postgres: [cluster.postgres],
  };
  const down = new Set();
  const inject = async ({ victim, atMs, downMs, choice }) => {
    await sleep(atMs);
    const up = () => targets[victim].filter((target) => !down.has(target));
    while (up().length === 0) await sleep(1000);
    const target = up()[Math.floor(choice * up().length)];
    down.add(target);
    await target.kill();
    say(`killed ${victim}, for ${(downMs / 1000).toFixed(1)} s`);
    await sleep(downMs);
    await revive(target);
    down.delete(target);
  };
  await Promise.all(plan.map(inject));
}

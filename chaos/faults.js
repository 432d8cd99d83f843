import { setTimeout as sleep } from 'node:timers/promises';
import { fillableDisk, lockTables } from '../test/support/postgres.js';

/** Of every eight kills. */
const VICTIMS = ['worker', 'worker', 'worker', 'api', 'temporal', 'temporal', 'postgres', 'postgres'];
/** Longer than a heartbeat's timeout, so that Temporal gives up on workers that are still alive. */
const PAST_HEARTBEAT_MS = 12_000;

/** Gives each fault a time in its own share of the span. */
function spread(random, faults, spanMs) {
  return faults.map((fault, index) => ({
    ...fault,
    atMs: ((index + random.between(0.2, 1.2)) * spanMs) / faults.length,
    choice: random.between(0, 1),
  }));
}

/** When each fault comes, what it hits, and how long it lasts. Faults of different victims may overlap. */
export function planFaults(random, { spanMs, kills, rounds, storeFaultMs, longOutageMs }) {
  const victims = [];
  while (victims.length < kills) victims.push(...random.shuffled(VICTIMS));
  const killings = victims.slice(0, kills).map((victim) => ({
    kind: 'kill',
    victim,
    // Postgres has its long outage below, and its faults must take turns.
    downMs: random.chance(0.15) && victim !== 'postgres' ? PAST_HEARTBEAT_MS : random.between(0, 2500),
  }));
  const round = [
    { kind: 'fill', victim: 'postgres', downMs: storeFaultMs },
    { kind: 'lock', victim: 'postgres', downMs: storeFaultMs },
    { kind: 'freeze', victim: 'worker', downMs: PAST_HEARTBEAT_MS },
    { kind: 'freeze', victim: 'api', downMs: storeFaultMs },
  ];
  const others = [...Array(rounds).fill(round).flat(), { kind: 'outage', victim: 'postgres', downMs: longOutageMs }];
  // These are long, so they begin early enough to end with the kills.
  return [...spread(random, killings, spanMs), ...spread(random, random.shuffled(others), spanMs - longOutageMs)];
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

/** Each kind begins its fault, and resolves to the function that ends it. */
async function kindsFor({ postgres }, onThaw) {
  const setFull = await fillableDisk(postgres.url);
  const kill = (target) => target.kill().then(() => () => revive(target));
  return {
    kill,
    outage: kill,
    fill: () => setFull(true).then(() => () => setFull(false)),
    lock: () => lockTables(postgres.url),
    freeze({ pid, command }) {
      process.kill(pid, 'SIGSTOP');
      return () => {
        if (command === 'worker') onThaw();
        process.kill(pid, 'SIGCONT');
      };
    },
  };
}

/** Resolves once every fault has come and gone. */
export async function injectFaults(cluster, plan, { say, onThaw }) {
  const kinds = await kindsFor(cluster, onThaw);
  const targets = {
    worker: cluster.workers,
    api: cluster.apis,
    temporal: [cluster.temporal],
    postgres: [cluster.postgres],
  };
  const down = new Set();
  const inject = async ({ kind, victim, atMs, downMs, choice }) => {
    await sleep(atMs);
    const up = () => targets[victim].filter((target) => !down.has(target));
    while (up().length === 0) await sleep(1000);
    const target = up()[Math.floor(choice * up().length)];
    down.add(target);
    const end = await kinds[kind](target);
    say(`${kind} ${victim}, for ${(downMs / 1000).toFixed(1)} s`);
    await sleep(downMs);
    await end();
    down.delete(target);
  };
  await Promise.all(plan.map(inject));
}

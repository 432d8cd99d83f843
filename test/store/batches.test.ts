import fc from 'fast-check';
import { expect, test } from 'vitest';
import { range } from '../support/flows.js';
import { inBothStores } from './both-stores.js';
import { batchOf, resultOf } from './rows.js';

const CREW_SIZE = 2;
const ALL = { limit: 1000, offset: 0 };
const LOST = { status: 'failed' };
/** Each number picks one of the lanes or crews that there have been. */
const move = fc.oneof(
  { weight: 8, arbitrary: fc.record({ lane: fc.nat(), succeeds: fc.boolean(), wantsMore: fc.nat(5).map(Boolean) }) },
  { weight: 4, arbitrary: fc.record({ crew: fc.nat(), isFull: fc.boolean() }) },
  fc.record({ ended: fc.nat() }),
  fc.record({ concurrency: fc.integer({ min: 1, max: 5 }) }),
);

/** Plays a batch's crews and lanes against the store, and checks each answer against a model. */
async function playBatch({ batches, outbox }, batch, total, failureLimit, steps) {
  const spec = batchOf(batch, { failureLimit, crewSize: CREW_SIZE });
  await batches.open(spec, range(total));
  const statuses: string[] = [];
  const crewOf = new Map<number, number>();
  const held = new Map<number, number>();
  const over = new Set<number>();
  let { concurrency } = spec;
  let claimed = 0;
  let crews = [];
  const count = (status) => statuses.filter((other) => other === status).length;
  const claimable = () => (count('failed') < (failureLimit ?? Infinity) ? total - claimed : 0);
  const live = () => [...crewOf.keys()].filter((lane) => !over.has(lane));
  const end = (lane, status) => held.has(lane) && ((statuses[held.get(lane)] = status), held.delete(lane));
  const full = new Set<number>();

  async function musterLanes(crew, isFull) {
    const roster = await batches.musterLanes(batch, crew, isFull);
    expect(await batches.musterLanes(batch, crew, isFull)).toEqual(roster);
    full[isFull ? 'add' : 'delete'](crew);
    for (const lane of roster.members) crewOf.set(lane, crewOf.get(lane) ?? crew);
    expect(roster.members).toEqual(live().filter((lane) => crewOf.get(lane) === crew));
    expect(roster.members.length).toBeLessThanOrEqual(CREW_SIZE);
    expect(roster.isOver).toBe(claimable() === 0);
    return roster;
  }

  /** A lane is missing only until the crews that were named have been woken. */
  async function wake(named) {
    crews = [...new Set([...crews, ...named])];
    for (const crew of named) await musterLanes(crew, full.has(crew));
    expect(live().length).toBeGreaterThanOrEqual(Math.min(concurrency, held.size + claimable()));
  }

  async function musterCrews(ended, wantsMore = true) {
    for (const lane of live().filter((lane) => ended.includes(crewOf.get(lane)))) over.add((end(lane, 'failed'), lane));
    const roster = await batches.musterCrews(batch, ended, wantsMore, LOST);
    expect(await batches.musterCrews(batch, ended, wantsMore, LOST)).toEqual(roster);
    expect(roster.members.filter((crew) => ended.includes(crew))).toEqual([]);
    crews = roster.members;
    if (wantsMore) await wake(roster.toWake);
  }

  async function advance(lane, { succeeds, wantsMore }) {
    const finished = held.has(lane) ? resultOf(held.get(lane), succeeds) : undefined;
    end(lane, succeeds ? 'completed' : 'failed');
    const turn = { batch, lane, finished, wantsMore };
    const { claim, counts } = await batches.advance(turn);
    const mayClaim = wantsMore && !over.has(lane) && claimable() > 0 && held.size < concurrency;
    const expected = mayClaim ? claimed++ : undefined;
    expect([claim?.index, claim?.item]).toEqual([expected, expected]);
    if (claim) held.set(lane, claim.index);
    else over.add(lane);
    expect(counts).toEqual({ total, succeeded: count('completed'), failed: count('failed'), running: held.size });

    await batches.open(spec, range(total));
    expect(await batches.advance(turn)).toEqual({ counts, claim: claim && { ...claim, isRepeat: true } });
  }

  const pick = (list, n) => list[n % list.length];
  await musterCrews([]);
  for (const step of total > 0 ? steps : []) {
    if ('concurrency' in step) {
      ({ concurrency } = step);
      await outbox.commit((trx, send) => batches.setConcurrency(trx, send, spec, concurrency));
      await musterCrews([]);
    } else if ('lane' in step) await advance(pick([...live(), ...crewOf.keys()], step.lane), step);
    else if (crews.length === 0) expect(claimable()).toBe(0);
    else if ('ended' in step) await musterCrews([pick(crews, step.ended)]);
    else {
      const { toWake } = await musterLanes(pick(crews, step.crew), step.isFull);
      if (step.isFull) await wake(toWake);
    }
  }

  await musterCrews(crews, false);
  const summary = await batches.close(batch, { status: 'skipped' });
  expect(summary.results.map(({ status }) => status)).toEqual(range(total).map((n) => statuses[n] ?? 'skipped'));
  expect(summary).toMatchObject({
    counts: { total, succeeded: count('completed'), failed: total - count('completed'), running: 0 },
    skipped: total - claimed,
  });
  expect(await batches.close(batch, { status: 'skipped' })).toEqual(summary);
}

/** Opens a retry of the batch `a.each` and runs it in one lane. Gives the claims. */
async function runBatch(batches, id, items, fails = []) {
  await batches.open(batchOf(id, { origin: 'a.each', concurrency: 1 }), items);
  const [lane] = (await batches.musterLanes(id, 0, false)).members;
  const claims = [];
  for (let finished; ;) {
    const { claim } = await batches.advance({ batch: id, lane, finished, wantsMore: true });
    if (!claim) return claims;
    claims.push(claim);
    const result = resultOf(claim.index, !fails.includes(claim.item));
    finished = { ...result, outputs: { ...result.outputs, response: `${claim.item} in ${id}` } };
  }
}

inBothStores(({ open, openShared }) => {
  test("raises of concurrency are refused before they can fill the run's history, and it can still be lowered", async () => {
    const { batches, outbox } = await open();
    const specs = ['a.one', 'a.two'].map((id) => batchOf(id, { concurrency: 1 }));
    for (const spec of specs) await batches.open(spec, [1]);
    const change = (spec, ...limits) =>
      outbox.commit(async (trx, send) => {
        for (const limit of limits) await batches.setConcurrency(trx, send, spec, limit);
      });
    for (const spec of specs) await change(spec, ...range(500).map((n) => n + 2));
    await expect(change(specs[0], 1000)).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
    await change(specs[0], 3);
  });

  test('each item is claimed once, within the concurrency; no lane is left unfilled; repeats change nothing', async () => {
    const store = await open();
    let made = 0;
    const failureLimits = fc.option(fc.integer({ min: 1, max: 4 }), { nil: undefined });
    const moves = fc.array(move, { maxLength: 40, size: 'max' });
    const rules = fc.asyncProperty(fc.nat(15), failureLimits, moves, (total, failureLimit, steps) =>
      playBatch(store, `run-${++made}.each`, total, failureLimit, steps),
    );
    await fc.assert(rules, { seed: 7, numRuns: 30 });
  });

  test('lanes in several processes share the items, with never more than the concurrency in flight', async () => {
    const stores = await openShared(3);
    const { batches } = stores[1];
    await batches.open(batchOf('a.each', { concurrency: 9 }), range(300));
    const { members } = await batches.musterLanes('a.each', 0, false);
    await stores[1].outbox.commit((trx, send) => batches.setConcurrency(trx, send, batchOf('a.each'), 6));
    const claimed = [];
    const running = [];
    await Promise.all(
      members.map(async (lane) => {
        for (let finished; ;) {
          const turn = { batch: 'a.each', lane, finished, wantsMore: true };
          const { claim, counts } = await stores[lane % 3].batches.advance(turn);
          if (!claim) return;
          running.push(counts.running);
          finished = resultOf(claim.index, claim.index % 100 > 0);
          claimed.push(claim.index);
        }
      }),
    );
    expect(claimed.toSorted((a, b) => a - b)).toEqual(range(300));
    expect(Math.max(...running)).toBeLessThanOrEqual(6);
    expect(await batches.countsOfRun('a')).toEqual({ each: { total: 300, succeeded: 297, failed: 3, running: 0 } });
    expect(await batches.results('a.each', { status: 'failed', limit: 1, offset: 1 })).toEqual({
      total: 3,
      items: [{ input: 100, result: { index: 100, id: null, status: 'failed' } }],
    });
  });

  test('a crew that crashed while it gave a lane away names the same heir, even if it is no longer full', async () => {
    const { batches } = await open();
    await batches.open(batchOf('a.each', { concurrency: 1 }), range(3));
    const [lane] = (await batches.musterLanes('a.each', 0, false)).members;
    await batches.advance({ batch: 'a.each', lane, wantsMore: false });
    for (const isFull of [true, false])
      expect(await batches.musterLanes('a.each', 0, isFull)).toMatchObject({ members: [], toWake: [1] });
  });

  test('once its task is stopped, a batch gives out no item and wakes its idle crews', async () => {
    const { batches } = await open();
    await batches.open(batchOf('a.each', { concurrency: 1 }), range(3));
    const [lane] = (await batches.musterLanes('a.each', 0, false)).members;
    await batches.advance({ batch: 'a.each', lane, wantsMore: true });
    expect(await batches.musterLanes('a.each', 1, false)).toMatchObject({ members: [], isOver: false });
    expect((await batches.musterCrews('a.each', [], false, LOST)).toWake).toEqual([1]);
    expect(
      (await batches.advance({ batch: 'a.each', lane, finished: resultOf(0), wantsMore: true })).claim,
    ).toBeUndefined();
  });

  test("a late repeat of a batch's opening does not stop its retry", async () => {
    const { batches } = await open();
    for (const id of ['a.each', 'b.each', 'a.each']) await batches.open(batchOf(id, { origin: 'a.each' }), [1]);
    expect(await runBatch(batches, 'b.each', [1])).toHaveLength(1);
  });

  test("a retry's batch takes over the items that succeeded, wherever they are in its list", async () => {
    const { batches } = await open();
    const [, bad] = await runBatch(batches, 'a.each', ['good', 'bad'], ['bad']);
    expect(await runBatch(batches, 'b.each', ['bad', 'new', 'good'])).toMatchObject([
      { item: 'bad', origin: bad.origin, continues: true },
      { item: 'new', continues: false },
    ]);
    expect(await batches.countsOfRun('b')).toEqual({ each: { total: 3, succeeded: 3, failed: 0, running: 0 } });
    expect((await batches.results('b.each', ALL)).items.map(({ input }) => input)).toEqual(['bad', 'new', 'good']);
  });

  test('an item that one retry left out is known again in the next, and a new twin of a kept one is not', async () => {
    const { batches } = await open();
    const [, , bad] = await runBatch(batches, 'a.each', ['kept', 'good', 'bad', 'mended'], ['bad', 'mended']);
    await runBatch(batches, 'b.each', ['mended', 'kept']);
    expect(await runBatch(batches, 'c.each', ['bad', 'good', 'mended', 'kept', 'kept'])).toMatchObject([
      { item: 'bad', origin: bad.origin, continues: true },
      { item: 'kept', index: 4, continues: false },
    ]);
    expect((await batches.results('c.each', ALL)).items.map(({ result }) => result.response)).toEqual([
      'bad in c.each',
      'good in a.each',
      'mended in b.each',
      'kept in a.each',
      'kept in c.each',
    ]);
  });

  test('a worker whose lease has passed on can write neither the journal nor a result', async () => {
    const [old, successor] = await openShared(2);
    const append = (store, epoch, position) =>
      store.journal.append({ lease: { id: 'a.lane', epoch }, runId: 'a.item', position, entry: { value: epoch } });
    const advance = (store, epoch, finished?) =>
      store.batches.advance({
        batch: 'a.each',
        lane: 0,
        finished,
        wantsMore: true,
        lease: { id: 'a.lane', epoch },
      });
    await old.batches.open(batchOf('a.each'), range(2));
    await old.batches.musterLanes('a.each', 0, false);
    await old.journal.take({ id: 'a.lane', owner: 'a', epoch: 1 });
    await advance(old, 1);
    expect([await append(old, 1, 0), await append(old, 1, 0)]).toEqual([true, true]);

    const later = 3e9 + 1;
    await successor.journal.take({ id: 'a.lane', owner: 'a', epoch: later });
    await old.journal.take({ id: 'a.lane', owner: 'a', epoch: 1 });
    expect([await append(old, 1, 1), await advance(old, 1, resultOf(0))]).toEqual([false, undefined]);
    expect((await advance(successor, later)).claim).toMatchObject({ index: 0, isRepeat: true });
    expect(await append(successor, later, 1)).toBe(true);
    expect(await old.journal.read('a.item')).toEqual([{ value: 1 }, { value: later }]);
  });

  test("once a run is sealed, none of its activities can write or begin, and other runs' can", async () => {
    const { journal } = await open();
    const [lane, other] = ['a', 'a.detached'].map((owner) => ({ id: `${owner}.lane`, owner, epoch: 1 }));
    expect(await Promise.all([lane, lane, other].map(journal.take))).toEqual([true, true, true]);
    for (const _repeat of range(2)) await journal.seal('a');
    const append = (lease) => journal.append({ lease, runId: lease.id, position: 0, entry: {} });
    expect([await append(lane), await append(other)]).toEqual([false, true]);
    for (const id of ['a', 'a.lane']) expect(await journal.take({ id, owner: 'a', epoch: 2 })).toBe(false);
  });

  test('a successor reads every entry that its predecessor was told had been saved', async () => {
    const [old, successor] = await openShared(2);
    const race = async (n) => {
      const lease = { id: `run-${n}`, owner: `run-${n}`, epoch: 1 };
      await old.journal.take(lease);
      let saved = 0;
      let takeover;
      while (await old.journal.append({ lease, runId: lease.id, position: saved, entry: {} })) {
        if (++saved > n % 4)
          takeover ??= successor.journal.take({ ...lease, epoch: 2 }).then(() => successor.journal.read(lease.id));
      }
      expect(await takeover).toHaveLength(saved);
    };
    await Promise.all(range(40).map(race));
  });
});

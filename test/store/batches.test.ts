import fc from 'fast-check';
import { expect, test } from 'vitest';
import { range } from '../support/flows.js';
import { inBothStores } from './both-stores.js';
import { batchOf, resultOf } from './rows.js';

const LANES = 5;
const ALL = { limit: 1000, offset: 0 };
const lane = fc.nat(LANES - 1);
const move = fc.oneof(
  { weight: 8, arbitrary: fc.record({ lane, succeeds: fc.boolean(), wantsMore: fc.nat(5).map(Boolean) }) },
  fc.record({ lost: lane }),
  fc.record({ concurrency: fc.integer({ min: 1, max: LANES }) }),
);

inBothStores(({ open, openShared }) => {
  test('lanes claim each item once and within the concurrency, repeats change nothing, and counts add up', async () => {
    const { batches } = await open();
    let made = 0;
    const failureLimits = fc.option(fc.integer({ min: 1, max: 4 }), { nil: undefined });
    const moves = fc.array(move, { maxLength: 30, size: 'max' });
    const rules = fc.asyncProperty(fc.nat(12), failureLimits, moves, async (total, failureLimit, steps) => {
      const batch = `run-${++made}.each`;
      const spec = batchOf(batch, { failureLimit });
      await batches.open(spec, range(total));
      const held = new Map<number, number>();
      const statuses: string[] = [];
      let { concurrency } = spec;
      let claimed = 0;
      const count = (status) => statuses.filter((other) => other === status).length;
      const end = (n, status) => held.has(n) && ((statuses[held.get(n)] = status), held.delete(n));

      for (const step of steps) {
        if ('concurrency' in step) await batches.setConcurrency(batch, (concurrency = step.concurrency));
        else if ('lost' in step) {
          end(step.lost, 'failed');
          for (const _ of range(2)) await batches.demand(batch, [`${step.lost}`], { status: 'failed' });
        } else {
          const finished = held.has(step.lane) ? resultOf(held.get(step.lane), step.succeeds) : undefined;
          end(step.lane, step.succeeds ? 'completed' : 'failed');
          const turn = { batch, lane: `${step.lane}`, finished, wantsMore: step.wantsMore };
          const { claim, counts } = await batches.advance(turn);
          const isOpen = claimed < total && count('failed') < (failureLimit ?? Infinity);
          const expected = step.wantsMore && isOpen && held.size < concurrency ? claimed++ : undefined;
          expect([claim?.index, claim?.item]).toEqual([expected, expected]);
          if (claim) held.set(step.lane, claim.index);
          expect(counts).toEqual({ total, succeeded: count('completed'), failed: count('failed'), running: held.size });

          await batches.open(spec, range(total));
          expect(await batches.advance(turn)).toEqual({ counts, claim: claim && { ...claim, isRepeat: true } });
        }
      }

      await batches.demand(batch, range(LANES).map(String), { status: 'failed' });
      for (const n of range(LANES)) end(n, 'failed');
      const summary = await batches.close(batch, { status: 'skipped' });
      expect(summary.results.map(({ status }) => status)).toEqual(range(total).map((n) => statuses[n] ?? 'skipped'));
      expect(summary).toMatchObject({
        counts: { total, succeeded: count('completed'), failed: total - count('completed'), running: 0 },
        skipped: total - claimed,
      });
      expect(await batches.close(batch, { status: 'skipped' })).toEqual(summary);
    });
    await fc.assert(rules, { seed: 7, numRuns: 30 });
  });

  test('lanes in several processes share the items, with never more than the concurrency in flight', async () => {
    const stores = await openShared(3);
    await stores[0].batches.open(batchOf('a.each', { concurrency: 6 }), range(300));
    const claimed = [];
    const running = [];
    await Promise.all(
      range(9).map(async (n) => {
        for (let finished; ;) {
          const turn = { batch: 'a.each', lane: `${n}`, finished, wantsMore: true };
          const { claim, counts } = await stores[n % 3].batches.advance(turn);
          if (!claim) return;
          running.push(counts.running);
          finished = resultOf(claim.index, claim.index % 100 > 0);
          claimed.push(claim.index);
        }
      }),
    );
    expect(claimed.toSorted((a, b) => a - b)).toEqual(range(300));
    expect(Math.max(...running)).toBeLessThanOrEqual(6);
    const { batches } = stores[1];
    expect(await batches.countsOfRun('a')).toEqual({ each: { total: 300, succeeded: 297, failed: 3, running: 0 } });
    expect(await batches.results('a.each', { status: 'failed', limit: 1, offset: 1 })).toEqual({
      total: 3,
      items: [{ input: 100, result: { index: 100, id: null, status: 'failed' } }],
    });
  });

  test("a retry's batch takes over the items that succeeded, wherever they are in its list", async () => {
    const { batches } = await open();
    await batches.open(batchOf('a.each', { concurrency: 1 }), ['good', 'bad']);
    const advance = (batch, finished?) => batches.advance({ batch, lane: 'lane', finished, wantsMore: true });
    await advance('a.each');
    const { claim: bad } = await advance('a.each', resultOf(0));
    await advance('a.each', resultOf(1, false));

    await batches.open(batchOf('b.each', { origin: 'a.each' }), ['bad', 'new', 'good']);
    expect((await advance('b.each')).claim).toMatchObject({ item: 'bad', origin: bad.origin, continues: true });
    expect((await advance('b.each', resultOf(0))).claim).toMatchObject({ item: 'new', continues: false });
    expect(await advance('b.each', resultOf(1))).toEqual({ counts: { total: 3, succeeded: 3, failed: 0, running: 0 } });
    expect((await batches.results('b.each', ALL)).items.map(({ input }) => input)).toEqual(['bad', 'new', 'good']);
  });

  test('a worker whose lease has passed on can write neither the journal nor a result', async () => {
    const [old, successor] = await openShared(2);
    const append = (store, epoch, position) =>
      store.journal.append({ lease: { id: 'a.lane', epoch }, runId: 'a.item', position, entry: { value: epoch } });
    const advance = (store, epoch, finished?) =>
      store.batches.advance({
        batch: 'a.each',
        lane: 'a.lane',
        finished,
        wantsMore: true,
        lease: { id: 'a.lane', epoch },
      });
    await old.batches.open(batchOf('a.each'), range(2));
    await old.journal.take({ id: 'a.lane', epoch: 1 });
    await advance(old, 1);
    expect([await append(old, 1, 0), await append(old, 1, 0)]).toEqual([true, true]);

    const later = 3e9 + 1;
    await successor.journal.take({ id: 'a.lane', epoch: later });
    await old.journal.take({ id: 'a.lane', epoch: 1 });
    expect([await append(old, 1, 1), await advance(old, 1, resultOf(0))]).toEqual([false, undefined]);
    expect((await advance(successor, later)).claim).toMatchObject({ index: 0, isRepeat: true });
    expect(await append(successor, later, 1)).toBe(true);
    expect(await old.journal.read('a.item')).toEqual([{ value: 1 }, { value: later }]);
  });

  test('a successor reads every entry that its predecessor was told had been saved', async () => {
    const [old, successor] = await openShared(2);
    const race = async (n) => {
      const lease = { id: `run-${n}`, epoch: 1 };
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

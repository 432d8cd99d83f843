// Today's code retries the runs that each release left unfinished, from that release's store.
import { describe, expect, test } from 'vitest';
import { storedRuns } from './product.js';
import { startServer } from './record/server.js';
import { isWide, read, SETS } from './sets.js';
import { useSet } from './use-set.js';

const { env } = await startServer();

/** No two calls of a run, its children and its retries have the same input, unless one repeats the other. */
const identityOf = ({ input }) => JSON.stringify(input);
const isUnder = ({ input }, step) => `${input.step}/`.startsWith(`${step}/`);
const undoneBy = ({ input }) => /^undo (.+)/.exec(input.step)?.[1];

/** The newest call of each identity. Its outcome becomes `undone` once an undo has reversed it. */
function newestOf(calls) {
  const newest = new Map();
  for (const call of calls) {
    const step = call.outcome === 'done' && undoneBy(call);
    if (step) for (const made of newest.values()) if (isUnder(made, step)) made.outcome = 'undone';
    // An undo that has finished is made again when its task has run again, and a cleanup task in every run.
    if (step || call.input.step === 'cleanup') newest.delete(identityOf(call));
    else newest.set(identityOf(call), { ...call });
  }
  return newest;
}

function faultOf(call, earlierCalls) {
  const earlier = newestOf(earlierCalls).get(identityOf(call));
  if (!earlier) return [];
  const { step } = call.input;
  if (earlier.outcome === 'done') return `${step} had finished, and was made again`;
  const mustKeepKey = earlier.outcome === 'unknown';
  if (mustKeepKey === (call.key === earlier.key)) return [];
  return `${step} was ${earlier.outcome}, and was made again under ${mustKeepKey ? 'a new' : 'the same'} key`;
}

describe.each(SETS.filter(isWide))('the set %s', (set) => {
  const notes = read(set, 'notes');
  const made = [];
  const onCall = (input, { run, idempotencyKey: key }) => made.push({ run: run.id, input, key, outcome: 'done' });
  const t = useSet(set, { env, onCall });
  const callsOf = (calls, { id }) => calls.filter(({ run }) => run.split('.')[0] === id);

  /** Retries each run of the workflow that still can be, and checks its calls against those of the runs before it. */
  async function retryAll(workflow) {
    const runs = await storedRuns(t.braid, { workflow });
    const chainTo = (run) => (run ? [...chainTo(runs.find(({ id }) => id === run.retry_of)), run] : []);
    const left = runs.filter((run) => !run.retried_by && !(run.retry_of && run.status === 'completed'));
    expect(left).not.toEqual([]);
    const results = [];
    for (const run of left) {
      const before = chainTo(run).flatMap((earlier) => callsOf(notes.calls, earlier));
      const retry = await t.retry(run);
      const calls = callsOf(made, retry);
      const faults = calls.flatMap((call, index) => faultOf(call, [...before, ...calls.slice(0, index)]));
      expect(faults, `The retry of ${workflow}, run ${run.id}`).toEqual([]);
      expect(retry, `The retry of ${workflow}, run ${run.id}`).toMatchObject({ status: 'completed', error: null });
      results.push({ before, calls });
    }
    return results;
  }

  const written = notes.workflows.map(({ name }) => name).filter((name) => name.includes('retry-'));
  test.concurrent.each(written)('%s repeats all that is unfinished, and nothing else', async (name) => {
    for (const { before, calls } of await retryAll(name)) {
      const unfinished = [...newestOf(before).values()].filter(({ outcome }) => outcome !== 'done');
      expect(unfinished).not.toEqual([]);
      expect(calls.map(identityOf)).toEqual(expect.arrayContaining(unfinished.map(identityOf)));
    }
  });

  const { histories, journals } = read(set, 'expected');
  const failed = [...histories, ...journals].filter(({ record }) => record?.status === 'failed');
  const random = new Set(failed.map(({ name }) => name).filter((name) => name.includes('random-')));
  test.concurrent.each([...random])('%s repeats no finished call', async (name) => {
    for (const { calls } of await retryAll(name)) expect(calls.map(({ input }) => input.step)).toContain('decides');
  });
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { inBothModes, pathsOf, post, x } from '../support/flows.js';

const t = useBraid();

// The table of docs/workflows.md, by what the dependency became: success, failure, skipped, cancelled.
const COLUMNS = ['success', 'failure', 'skipped', 'cancelled'];
const NEEDS_SUCCESS = ['runs', 'cancelled', 'skipped', 'cancelled'];
const ALWAYS = ['runs', 'runs', 'runs', 'runs'];
const TABLE = {
  readsOutput: NEEDS_SUCCESS,
  afterPlain: NEEDS_SUCCESS,
  success: NEEDS_SUCCESS,
  readsStatus: ALWAYS,
  terminal: ALWAYS,
  failure: ['skipped', 'runs', 'skipped', 'cancelled'],
  skipped: ['skipped', 'cancelled', 'runs', 'cancelled'],
};

const graphs = fc
  .array(
    fc.record({
      fails: fc.boolean(),
      when: fc.constantFrom(true, true, true, false),
      join: fc.constantFrom('all', 'all', 'any'),
      onError: fc.constantFrom('fail', 'handle', 'continue'),
      links: fc.array(fc.record({ to: fc.nat(), how: fc.constantFrom(...Object.keys(TABLE)) }), { maxLength: 3 }),
    }),
    { minLength: 2, maxLength: 14, size: 'max' },
  )
  .map((tasks) =>
    tasks.map((task, index) => {
      // `after` is either a list or a map, so one task cannot mix them.
      const isList = task.links.some(({ how }) => how === 'afterPlain');
      const usable = task.links.filter(({ how }) => index > 0 && (!isList || /^(reads|afterPlain)/.test(how)));
      return { ...task, links: [...new Map(usable.map(({ to, how }) => [to % index, how]))] };
    }),
  );

function expectedStatuses(tasks) {
  const statuses = [];
  for (const { fails, when, join, links } of tasks) {
    const verdicts = links.map(([to, how]) => {
      const verdict = TABLE[how][COLUMNS.indexOf(statuses[to])];
      const { onError } = tasks[to];
      if (statuses[to] !== 'failure' || onError === 'fail' || verdict !== 'cancelled') return verdict;
      return onError === 'continue' && (how === 'readsOutput' || how === 'afterPlain') ? 'runs' : 'skipped';
    });
    const skips =
      join === 'any' ? verdicts.length > 0 && verdicts.every((v) => v === 'skipped') : verdicts.includes('skipped');
    statuses.push(
      verdicts.includes('cancelled') ? 'cancelled' : skips || !when ? 'skipped' : fails ? 'failure' : 'success',
    );
  }
  return statuses;
}

function taskOf({ fails, when, join, onError, links }) {
  const named = (pattern) => links.filter(([, how]) => pattern.test(how)).map(([to, how]) => [`t${to}`, how]);
  const reads = named(/^reads/).map(([id, how]) =>
    x(`tasks.${id}.${how === 'readsOutput' ? 'output' : 'status'} == null`),
  );
  const [list, map] = [named(/^afterPlain/), named(/^(?!reads|afterPlain)/)];
  return {
    uses: fails ? 'utils/fail' : 'utils/set',
    with: { message: `read ${reads.join()}` },
    when: x(String(when)),
    join,
    on_error: onError,
    after: list.length > 0 ? list.map(([id]) => id) : Object.fromEntries(map),
  };
}

inBothModes((express) => {
  test('the dependency table holds over random graphs', async () => {
    const property = fc.asyncProperty(graphs, async (tasks) => {
      // Last first, so that file order cannot stand in for the dependencies.
      const run = await t.run({
        express,
        tasks: Object.fromEntries(tasks.map((task, index) => [`t${index}`, taskOf(task)]).reverse()),
      });
      const records = await t.tasks(run);
      const expected = expectedStatuses(tasks);
      expect(tasks.map((_, index) => records[`t${index}`].status)).toEqual(expected);
      expect(run.status).toBe(
        expected.some((status, index) => status === 'failure' && tasks[index].onError === 'fail')
          ? 'failed'
          : 'completed',
      );
    });
    await fc.assert(property, { seed: express ? 11 : 12, numRuns: 100 });
  });
});

inBothModes((express) => {
  test('ready tasks start in file order, after those that were ready before them', async ({ expect }) => {
    const server = await t.serve();
    const call = (id, ...after) => [id, post(server, `/${id}`, {}, { after })];
    const tasks = [call('y', 'c'), call('x', 'b'), call('c'), call('w', 'c'), call('b'), call('a')];
    await t.run({ express, max_parallelism: 1, tasks: Object.fromEntries(tasks) });
    expect(pathsOf(server)).toEqual(['/c', '/b', '/a', '/y', '/w', '/x']);
  });
});

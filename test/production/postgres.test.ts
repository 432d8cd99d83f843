import { afterAll, expect, test } from 'vitest';
import { Braid } from '../../src/index.js';
import { useBraid } from '../support/braid.js';
import { batch, callsTo, gate, inBothModes, post, range, x } from '../support/flows.js';
import { startPostgres } from '../support/postgres.js';

const postgres = await startPostgres();
afterAll(() => postgres.stop());
const t = useBraid({ database: postgres.url });

inBothModes((express) => {
  test('a retry of a batch repeats only the items that failed', async ({ expect }) => {
    let isMended = false;
    const server = await t.serve(({ body }) => (body.n % 10 === 0 && !isMended ? { status: 400 } : { body }));
    const item = await t.write({
      express,
      tasks: { call: post(server, '/', { n: x('inputs.value') }) },
      outputs: { n: x('tasks.call.output.body.n') },
    });
    const run = await t.run({
      tasks: { each: batch({ workflow_path: item, items: range(30), max_concurrency: 5 }) },
      outputs: { all: x('tasks.each.output.results.map(result, result.response.n)') },
    });
    const failed = await t.braid.batches.results(run.id, 'each', { status: 'failed' });
    expect([run.status, failed.items.map(({ input }) => input)]).toEqual(['failed', [0, 10, 20]]);
    isMended = true;
    expect((await t.retry(run)).output).toEqual({ all: range(30) });
    expect(server.requests).toHaveLength(33);
  });

  test('a large value with a NUL character in it passes through unchanged', async ({ expect }) => {
    const server = await t.serve(({ body }) => ({ body }));
    const text = 'nul \0 and 🧶'.repeat(200_000);
    const run = await t.run(
      {
        express,
        tasks: { a: post(server, '/', { text: x('inputs.text') }) },
        outputs: { text: x('tasks.a.output.body.text') },
      },
      { text },
    );
    expect(run.output.text === text).toBe(true);
  });
});

test('a database or a namespace that does not exist is named in a plain error', async () => {
  await expect(Braid.connect({ ...t.settings, database: `${postgres.url}_typo` })).rejects.toMatchObject({
    code: 'STORE_UNAVAILABLE',
    message: expect.stringContaining('postgres_typo'),
  });
  const temporal = { ...t.settings.temporal, namespace: 'typo' };
  await expect(Braid.connect({ ...t.settings, temporal })).rejects.toMatchObject({
    code: 'INVALID_SETTING',
    message: expect.stringContaining('"typo"'),
  });
});

test('an approval holds a run until it is answered', async () => {
  const run = await t.start({ tasks: { ask: { uses: 'utils/approver' } } });
  const open = async () => (await t.braid.approvals.list({ runId: run.id })).items;
  await expect.poll(open).toHaveLength(1);
  await t.braid.approvals.answer((await open())[0].id, { approved: true, by: 'Ada' });
  expect((await t.ended(run)).output.ask).toMatchObject({ approved: true, by: 'Ada' });
});

test('a call that ends while Postgres is dead is recorded when it is back, and is not made again', async () => {
  const killed = gate();
  const server = await t.serve(({ path }) => (path === '/first' ? killed.opened : undefined));
  const tasks = { first: post(server, '/first'), last: post(server, '/last', {}, { after: ['first'] }) };
  const runs = await Promise.all([false, true].map((express) => t.start({ express, tasks })));
  await expect.poll(() => server.inFlight).toBe(2);
  await postgres.kill();
  killed.open();
  await expect.poll(() => callsTo(server, '/last')).toHaveLength(1);
  await postgres.start();
  expect((await Promise.all(runs.map(t.ended))).map(({ status }) => status)).toEqual(['completed', 'completed']);
  expect(server.requests).toHaveLength(4);
});

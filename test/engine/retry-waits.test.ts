import { test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { callsTo, gate, pathsOf, post, set, x } from '../support/flows.js';

const t = useBraid();

test.concurrent('an event that a failed run never took is kept for its retry', async ({ expect }) => {
  const sent = gate();
  const server = await t.serve(() => sent.opened.then(() => ({ status: server.requests.length === 1 ? 422 : 200 })));
  const run = await t.start({
    tasks: { first: post(server, '/'), paid: { uses: 'utils/wait_for_event', after: ['first'], timeout: '60s' } },
  });
  await t.braid.events.send(run.id, 'paid', { amount: 5 });
  sent.open();
  expect((await t.ended(run)).status).toBe('failed');
  expect((await t.retry(run)).output).toEqual({ paid: { payload: { amount: 5 } } });
});

test.concurrent('the winner of a race wins again in a retry, though the deadline has passed', async ({ expect }) => {
  const server = await t.serve(({ path }) => ({ status: path === '/ship' ? 422 : 200 }));
  const flow = (year) => ({
    tasks: {
      late: { uses: 'utils/delay', with: { until: `${year}-01-01T00:00:00Z` }, stop_on: ['paid'] },
      invoice: post(server, '/invoice'),
      paid: post(server, '/paid', {}, { after: ['invoice'], stop_on: ['late'] }),
      ship: post(server, '/ship', {}, { after: ['paid'] }),
      void: post(server, '/void', {}, { after: ['late'] }),
    },
  });
  const workflow = await t.write(flow(2099));
  const run = await t.braid.start({ workflow, waitSeconds: 100 });
  await t.write(flow(2000), workflow);
  await t.braid.runs.retry(run.id, { latest: true, waitSeconds: 100 });
  expect(pathsOf(server)).toEqual(['/invoice', '/paid', '/ship', '/ship']);
});

test.concurrent('a task that finished before its rival keeps its result in a retry', async ({ expect }) => {
  const done = gate();
  const server = await t.serve(({ path }) => {
    if (path === '/rival') return done.opened;
    if (path === '/next') done.open();
    return { status: path === '/next' && callsTo(server, path).length === 1 ? 422 : 200 };
  });
  const run = await t.run({
    tasks: {
      rival: post(server, '/rival'),
      first: post(server, '/first'),
      quick: post(server, '/quick', {}, { after: ['first'], stop_on: ['rival'] }),
      next: post(server, '/next', {}, { after: ['quick'] }),
    },
  });
  expect(await t.tasks(await t.retry(run))).toMatchObject({ quick: { reused: true }, next: { status: 'success' } });
});

test.concurrent('outputs that compute with a cleanup task do not fail the run or undo it', async ({ expect }) => {
  const server = await t.serve();
  const run = await t.run({
    tasks: { pay: post(server, '/pay', {}, { undo: post(server, '/refund') }), tidy: set({ n: 1 }, { cleanup: true }) },
    outputs: { n: x('tasks.tidy.output.n + 1') },
  });
  expect([run.output, pathsOf(server)]).toEqual([{ n: 2 }, ['/pay']]);
});

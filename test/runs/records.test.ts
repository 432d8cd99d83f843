import { expect, test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { fail, inBothModes, pathsOf, post, set, subflow, x } from '../support/flows.js';

const t = useBraid();

inBothModes((express) => {
  test('a retry runs the files that came with its own request', async ({ expect }) => {
    const server = await t.serve(() => ({ status: 422 }));
    const definition = { express, tasks: { call: subflow(x('inputs.target')) } };
    const send = (path) => {
      const files = { 'child.yaml': JSON.stringify({ express, tasks: { a: post(server, path) } }) };
      return t.braid.start({
        definition,
        path: 'main.yaml',
        files,
        input: { target: './child.yaml' },
        waitSeconds: 100,
      });
    };
    await t.retry(await send('/first'));
    await t.retry(await send('/second'));
    expect(pathsOf(server)).toEqual(['/first', '/first', '/second', '/second']);
  });

  test('a task shows the status of the run that it sent', async ({ expect }) => {
    const server = await t.serve();
    const report = (more) => post(server, '/', { status: x('run.status') }, more);
    const run = await t.run({
      express,
      tasks: { a: set(), b: report({ cleanup: true }), c: fail('late', { cleanup: true, after: ['b'] }) },
    });
    const { input } = await t.braid.inspector.task(run.id, 'b');
    expect([run.status, input.body]).toEqual(['failed', { status: 'completed' }]);
    expect(server.requests).toMatchObject([{ body: input.body }]);
  });

  test('a loop that reached its max shows the last turn that it sent', async ({ expect }) => {
    const server = await t.serve(({ body }) => ({ body }));
    const body = { index: x('repeat.index'), before: x('repeat.last.output.body.index') };
    const run = await t.run({
      express,
      tasks: { a: post(server, '/', body, { repeat: { until: x('false'), max: 3 } }) },
    });
    expect((await t.braid.inspector.task(run.id, 'a')).input.body).toEqual({ index: 2, before: 1 });
  });

  test('a reused task shows the input that the earlier run sent', async ({ expect }) => {
    const server = await t.serve();
    const flow = (timeout_seconds) => ({
      express,
      tasks: { a: { uses: 'tools/http', with: { url: server.url, timeout_seconds } }, b: fail('no', { after: ['a'] }) },
    });
    const path = await t.write(flow(20));
    const first = await t.braid.start({ workflow: path, waitSeconds: 100 });
    await t.write(flow(30), path);
    const third = await t.retry(await t.braid.runs.retry(first.id, { latest: true, waitSeconds: 100 }));
    expect(await t.braid.inspector.task(third.id, 'a')).toMatchObject({ reused: true, input: { timeout_seconds: 20 } });
  });
});

test('a loop that waits for its next turn shows the turn that it sent', async () => {
  const server = await t.serve();
  const repeat = { until: x('false'), every: '1d' };
  const run = await t.start({ tasks: { a: post(server, '/', { index: x('repeat.index') }, { repeat }) } });
  const { client } = t.braid.core.temporal;
  const sleeps = async () =>
    (await client.workflow.getHandle(run.id).fetchHistory()).events.at(-1).timerStartedEventAttributes;
  await expect.poll(sleeps).toBeTruthy();
  expect((await t.braid.inspector.task(run.id, 'a')).input.body).toEqual({ index: 0 });
});

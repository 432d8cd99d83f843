import { describe, test, vi } from 'vitest';
import { send, startTestApi, useApi } from '../support/api.js';
import { batch, delay, range, set, subflow, x } from '../support/flows.js';

const t = useApi();
const PATIENCE = { timeout: 60_000 };

const ask = (more = {}) => ({ uses: 'utils/approver', with: { message: 'Go on?', details: { sum: 5 } }, ...more });
const wait = (event?, more = {}) => ({ uses: 'utils/wait_for_event', with: { event }, ...more });

const opened = (run, count = 1, api = t) =>
  vi.waitUntil(async () => {
    const { items } = (await api.get(`/approvals?run_id=${run.id}`)).body;
    return items.length === count && items;
  }, PATIENCE);

/** Starts `tasks` beside one that gives their callback URLs away. */
async function withCallbacks(tasks) {
  const run = await t.start({ tasks: { ...tasks, urls: set({ all: x('run.callback_urls') }) } });
  const read = async () => (await t.get(`/runs/${run.id}/tasks/urls`)).body.output?.all;
  return { run, urls: await vi.waitUntil(read, PATIENCE) };
}

describe.concurrent('approvals', () => {
  test('an approval is listed with its question, and its answer is the output', async ({ expect }) => {
    const run = await t.start({ tasks: { ok: ask() } });
    const [approval] = await opened(run);
    expect(approval).toMatchObject({ task: 'ok', message: 'Go on?', details: { sum: 5 }, status: 'open' });

    const answer = await t.post(`/approvals/${approval.id}`, { approved: true, by: 'finance', reason: 'fine' });
    expect(answer.body).toMatchObject({ status: 'approved', by: 'finance' });
    expect((await t.ended(run)).output).toEqual({
      ok: { approved: true, outcome: 'approved', by: 'finance', reason: 'fine', request_id: approval.id },
    });
    await opened(run, 0);
  });

  test('a rejection fails the run, and what comes after does not run', async ({ expect }) => {
    const run = await t.start({ tasks: { ok: ask(), next: set({}, { after: ['ok'] }) } });
    await t.post(`/approvals/${(await opened(run))[0].id}`, { approved: false, reason: 'too much' });
    expect((await t.ended(run)).error).toMatchObject({
      code: 'REJECTED',
      message: expect.stringContaining('too much'),
    });
    expect((await t.tasks(run)).next.status).toBe('cancelled');
  });

  test('of ten answers at once one wins, and the run follows that one', async ({ expect }) => {
    const run = await t.start({ tasks: { ok: ask({ on_error: 'continue' }) } });
    const [{ id }] = await opened(run);
    const answers = await Promise.all(
      range(10).map((n) => t.post(`/approvals/${id}`, { approved: n % 2 === 0, by: `person ${n}` })),
    );
    expect(answers.map(({ status }) => status).sort((a, b) => a - b)).toEqual([200, ...range(9).map(() => 409)]);
    const winner = answers.findIndex(({ status }) => status === 200);
    expect((await t.ended(run)).output.ok).toMatchObject({ by: `person ${winner}`, approved: winner % 2 === 0 });
  });

  test('an answer that is repeated under its key is not a second answer', async ({ expect }) => {
    const [{ id }] = await opened(await t.start({ tasks: { ok: ask() } }));
    const answer = () => t.post(`/approvals/${id}`, { approved: true }, { 'idempotency-key': id });
    expect([(await answer()).status, (await answer()).status]).toEqual([200, 200]);
  });

  test('an approval that timed out or whose run was cancelled takes no answer', async ({ expect }) => {
    const late = await t.run({ tasks: { ok: ask({ timeout: '200ms', on_error: 'continue' }) } });
    expect(late.output.ok).toMatchObject({ approved: false, outcome: 'timeout' });
    const cancelled = await t.start({ tasks: { ok: ask() } });
    const [{ id }] = await opened(cancelled);
    await t.post(`/runs/${cancelled.id}/cancel`, { wait_seconds: 100 });

    for (const closed of [id, late.output.ok.request_id]) {
      expect((await t.post(`/approvals/${closed}`, { approved: true })).body.code).toBe('APPROVAL_CLOSED');
      expect((await t.get(`/approvals/${closed}`)).body.status).toBe('expired');
    }
  });

  test('approvals deep in a batch are listed under the root run and answered one by one', async ({ expect }) => {
    const leaf = await t.write({ tasks: { ok: { uses: 'utils/approver', with: { details: x('inputs.n') } } } });
    const item = await t.write({ tasks: { call: subflow(leaf, { input_data: x('inputs') }) } });
    const items = range(3).map((n) => ({ n }));
    const run = await t.start({ tasks: { all: batch({ workflow_path: item, items }, { on_error: 'continue' }) } });
    for (const { id, details } of await opened(run, 3)) await t.post(`/approvals/${id}`, { approved: details !== 1 });
    const { results } = (await t.ended(run)).output.all;
    expect(results.map(({ status }) => status)).toEqual(['completed', 'failed', 'completed']);
  });

  test('a task that waits takes no slot', async ({ expect }) => {
    const run = await t.start({ max_parallelism: 1, tasks: { a: ask(), b: wait(), c: ask(), work: set() } });
    await opened(run, 2);
    await expect.poll(async () => (await t.tasks(run)).work?.status).toBe('success');
  });

  test('answers and events that come with no worker up reach the run when one is back', async ({ expect }) => {
    const own = await startTestApi();
    try {
      const run = await own.start({ tasks: { before: ask(), after: ask(), paid: wait() } });
      const approvals = await opened(run, 2, own);
      const answer = (task) =>
        own.post(`/approvals/${approvals.find((one) => one.task === task).id}`, { approved: true });
      await own.stopWorker();
      expect((await answer('before')).status).toBe(200);
      expect((await answer('before')).status).toBe(409);
      expect((await own.post(`/runs/${run.id}/events/paid`, { cents: 5 })).status).toBe(200);
      await own.restartWorker();
      expect((await answer('after')).status).toBe(200);
      expect(await own.ended(run)).toMatchObject({ status: 'completed', output: { paid: { payload: { cents: 5 } } } });
    } finally {
      await own.close();
    }
  });
});

describe.concurrent('events', () => {
  test('early events are kept in order, and one repeated under its key counts once', async ({ expect }) => {
    const repeat = { until: x('repeat.index == 2'), collect: x('repeat.last.output.payload') };
    const run = await t.start({
      tasks: { gate: wait(), ticks: wait('tick', { after: ['gate'], repeat }) },
      outputs: { all: x('tasks.ticks.collected') },
    });
    for (const n of [1, 1, 2, 3]) await t.post(`/runs/${run.id}/events/tick`, n, { 'idempotency-key': run.id + n });
    await t.post(`/runs/${run.id}/events/gate`);
    expect((await t.ended(run)).output).toEqual({ all: [1, 2, 3] });
  });

  test('a wait times out on an event of another name, and the ended run takes no more', async ({ expect }) => {
    const run = await t.start({
      tasks: { gate: wait(), paid: wait(undefined, { after: ['gate'], timeout: '200ms' }) },
    });
    for (const event of ['shipped', 'gate']) await t.post(`/runs/${run.id}/events/${event}`);
    expect((await t.ended(run)).error.code).toBe('TIMEOUT');
    expect((await t.post(`/runs/${run.id}/events/paid`)).body).toMatchObject({ status: 409, code: 'RUN_ENDED' });
  });
});

describe.concurrent('callback URLs', () => {
  test('a URL answers its own task, and no other task or run', async ({ expect }) => {
    const tasks = { a: wait('same'), b: wait('same'), ok: ask() };
    const [{ run, urls }, other] = await Promise.all([withCallbacks(tasks), withCallbacks(tasks)]);
    const altered = [
      urls.a.replace('/a/', '/b/'),
      urls.a.replace('/a/', '/ok/'),
      urls.a.replace(run.id, other.run.id),
      urls.a.slice(0, -1),
    ];
    for (const url of altered) expect((await send('POST', url, { approved: true })).status).toBe(404);

    await send('POST', urls.b, 'for b');
    await expect.poll(async () => (await t.tasks(run)).b?.status).toBe('success');
    expect(await t.tasks(run)).toMatchObject({ a: { status: 'running' }, ok: { status: 'running' } });
  });

  test('opening a URL answers nothing, and a form post does', async ({ expect }) => {
    const { run, urls } = await withCallbacks({ ok: ask() });
    await opened(run);
    for (const method of ['GET', 'HEAD']) await send(method, `${urls.ok}?approved=true`);
    expect((await send('POST', urls.ok)).status).toBe(400);
    await opened(run);

    const answer = await fetch(urls.ok, { method: 'POST', body: new URLSearchParams('approved=false&by=Zoë&reason=') });
    expect(await answer.json()).toMatchObject({ status: 'rejected', by: 'Zoë', reason: null });
  });

  test('a payload can be JSON, a form, text or nothing', async ({ expect }) => {
    const multipart = new FormData();
    multipart.set('a', '1');
    multipart.set('scan', new Blob(['hi'], { type: 'text/plain' }), 'hi.txt');
    const sent = {
      json: ['{"id": 12345678901234567890}', 'application/vnd.api+json', { id: '12345678901234567890' }],
      curl: ['{"a": 1}', 'application/x-www-form-urlencoded', { a: 1 }],
      form: ['approved=yes&b=x+y&b=z', 'application/x-www-form-urlencoded', { approved: 'yes', b: ['x y', 'z'] }],
      multipart: [multipart, undefined, { a: '1', scan: { filename: 'hi.txt', type: 'text/plain', base64: 'aGk=' } }],
      latin: [Buffer.from('café', 'latin1'), 'text/plain; charset=ISO-8859-1', 'café'],
      text: ['[urgent] call back', 'text/plain', '[urgent] call back'],
      empty: [undefined, 'application/json', null],
    };
    const { run, urls } = await withCallbacks(Object.fromEntries(Object.keys(sent).map((id) => [id, wait()])));
    for (const [id, [body, type]] of Object.entries(sent)) {
      expect((await fetch(urls[id], { method: 'POST', body, headers: type && { 'content-type': type } })).status).toBe(
        200,
      );
    }
    const { output } = await t.ended(run);
    for (const [id, [, , payload]] of Object.entries(sent)) expect(output[id]).toEqual({ payload });
  });

  test('a URL that was handed out still works in the retry of its run', async ({ expect }) => {
    const { run, urls } = await withCallbacks({ ok: ask({ after: ['pause'] }), pause: delay('1ms') });
    await opened(run);
    await t.post(`/runs/${run.id}/cancel`, { wait_seconds: 100 });
    const retried = (await t.post(`/runs/${run.id}/retry`)).body;
    await opened(retried);
    expect((await send('POST', urls.ok, { approved: true })).body.run_id).toBe(retried.id);
    expect((await t.ended(retried)).status).toBe('completed');
  });
});

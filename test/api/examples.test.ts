import { readFileSync } from 'node:fs';
import { describe, test, vi } from 'vitest';
import { parse } from 'yaml';
import { send, useApi } from '../support/api.js';
import { callsTo, keysOf } from '../support/flows.js';

const t = useApi();
const PATIENCE = { timeout: 60_000 };

/** An example with some of its waits shortened. */
function example(name, shorten = (_tasks) => {}) {
  const definition = parse(readFileSync(`examples/${name}.yaml`, 'utf8'));
  shorten(definition.tasks);
  return definition;
}

describe.concurrent('expense approval', () => {
  async function claim(shorten?) {
    const office = await t.serve();
    const run = await t.start(example('expense-approval', shorten), {
      office: office.url,
      employee: 'e17',
      amount: 80,
    });
    const linkOf = (to) =>
      vi.waitUntil(() => callsTo(office, '/messages').find(({ body }) => body.to === to)?.body.answer_at, PATIENCE);
    const answer = async (to, body) => {
      const link = await linkOf(to);
      await vi.waitUntil(async () => (await t.tasks(run))[to]?.status !== 'pending', PATIENCE);
      return send('POST', link, body);
    };
    const told = () => callsTo(office, '/messages').map(({ body }) => body.to);
    return { run, linkOf, answer, told, payments: () => callsTo(office, '/payments').map(({ body }) => body) };
  }

  test('pays when the manager approves', async ({ expect }) => {
    const { run, answer, payments, told } = await claim();
    await answer('manager', { approved: true });
    expect((await t.ended(run)).output).toEqual({ paid: true, escalated: false });
    expect(payments()).toEqual([{ to: 'e17', amount: 80 }]);
    expect(told()).toEqual(['manager']);
  });

  test('does not take a rejection to the director', async ({ expect }) => {
    const { run, answer, payments, told } = await claim();
    await answer('manager', { approved: false });
    expect((await t.ended(run)).output).toEqual({ paid: false, escalated: false });
    expect(payments()).toEqual([]);
    expect(told()).toEqual(['manager', 'e17']);
  });

  test('goes to the director when the manager is silent, who then comes too late', async ({ expect }) => {
    const { run, linkOf, answer, payments } = await claim((tasks) => (tasks.manager.timeout = '200ms'));
    await linkOf('director');
    expect((await answer('manager', { approved: false })).status).toBe(409);
    await answer('director', { approved: true });
    expect((await t.ended(run)).output).toEqual({ paid: true, escalated: true });
    expect(payments()).toHaveLength(1);
  });

  test('pays nothing when nobody answers', async ({ expect }) => {
    const { run, payments } = await claim((tasks) => (tasks.manager.timeout = tasks.director.timeout = '200ms'));
    expect((await t.ended(run)).output).toEqual({ paid: false, escalated: true });
    expect(payments()).toEqual([]);
  });
});

describe.concurrent('identity check', () => {
  test('takes the verdict of a webhook that comes before the check has returned', async ({ expect }) => {
    const provider = await t.serve(async ({ method, body }) => {
      if (method === 'POST') await send('POST', body.webhook, { verdict: 'clear' });
      return { body: { id: 7, verdict: 'pending' } };
    });
    const run = await t.run(example('identity-check'), { provider: provider.url, customer: 'c1' });
    expect(run.output).toEqual({ verdict: 'clear', source: 'webhook' });
    expect((await t.tasks(run)).poll.status).toBe('skipped');
  });

  test('polls its way to the verdict when no webhook comes', async ({ expect }) => {
    const provider = await t.serve(() => ({
      body: { id: 7, verdict: callsTo(provider, '/checks/7').length < 3 ? 'pending' : 'suspect' },
    }));
    const quick = example('identity-check', (tasks) => (tasks.poll.repeat.every = '50ms'));
    const run = await t.run(quick, { provider: provider.url, customer: 'c1' });
    expect(run.output).toEqual({ verdict: 'suspect', source: 'poll' });
    expect(callsTo(provider, '/checks/7')).toHaveLength(3);
  });
});

describe.concurrent('dunning', () => {
  const DAY_MS = 100;
  const scaled = (days) => `${parseInt(days) * DAY_MS}ms`;
  const firstDayShort = (tasks) => (tasks.day_one.with.duration = scaled(tasks.day_one.with.duration));
  const allShort = (tasks) => {
    firstDayShort(tasks);
    tasks.charge.repeat.every = tasks.charge.repeat.every.map(scaled);
  };

  async function dun(refusals, shorten?) {
    const billing = await t.serve(({ path }) => ({
      status: path === '/charges' && callsTo(billing, path).length <= refusals ? 402 : 200,
    }));
    return { billing, run: await t.start(example('dunning', shorten), { billing: billing.url, invoice: 'i9' }) };
  }

  test('charges no sooner than days 1, 3 and 7, and then suspends', async ({ expect }) => {
    const { billing, run } = await dun(Infinity, allShort);
    expect((await t.ended(run)).output).toEqual({ paid: false });
    const days = callsTo(billing, '/charges').map(({ at }) => (at - Date.parse(run.started_at)) / DAY_MS);
    expect(days.map((day, turn) => day >= [1, 3, 7][turn])).toEqual([true, true, true]);
    expect(new Set(keysOf(billing, '/charges')).size).toBe(3);
    expect(callsTo(billing, '/suspensions')).toHaveLength(1);
  });

  test('stops at the charge that succeeds', async ({ expect }) => {
    const { billing, run } = await dun(1, allShort);
    expect((await t.ended(run)).output).toEqual({ paid: true });
    expect(billing.requests.map(({ path }) => path)).toEqual(['/charges', '/charges']);
  });

  test.for([0, 1])('stops when the customer pays after %i charges', async (charges, { expect }) => {
    const { billing, run } = await dun(Infinity, charges > 0 ? firstDayShort : undefined);
    await vi.waitUntil(() => billing.requests.length === charges, PATIENCE);
    await t.post(`/runs/${run.id}/events/paid`);
    expect((await t.ended(run)).output).toEqual({ paid: true });
    expect(billing.requests).toHaveLength(charges);
  });
});

import { describe, test } from 'vitest';
import { startBraid, useBraid } from '../support/braid.js';
import { eventually } from '../support/cli.js';
import { batch, fail, hang, range, subflow, x } from '../support/flows.js';
import { startServer } from '../support/http-server.js';
import { useProvider } from '../support/provider.js';
import { ask, MODELS } from './flows.js';

const OWN_PRICES = {
  'openai/house': { input: 100, output: 1000, cache_read: 10 },
  'openai/gpt-4o': { input: 0, output: 0 },
};
/** Dollars per million tokens, as the providers publish them. */
const RATES = {
  'gpt-4o-mini': { input: 0.15, output: 0.6, cacheRead: 0.075, cacheWrite: 0.15 },
  'claude-haiku-4-5': { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 1.25 },
};

const provider = useProvider();
const t = useBraid(async () => ({ env: { ...provider.env, BRAID_PRICES: JSON.stringify(OWN_PRICES) } }));

const costOf = (run) => t.braid.inspect(run.id, 'cost');
const billsOf = (prompt) => provider.billed.filter((bill) => bill.prompt === prompt);
const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);
/** One call of openai/house costs 10 cents. */
const tenCents = () => provider.script(() => ({ text: 'Hi.', tokens: { input: 500, output: 50 } }));

function dollars({ model, input, output, cacheRead = 0, cacheWrite = 0 }) {
  const counts = { input: input - cacheRead - cacheWrite, output, cacheRead, cacheWrite };
  return sum(Object.entries(counts).map(([kind, count]) => count * RATES[model][kind])) / 1e6;
}

describe.concurrent('cost', () => {
  test.for([false, true])(
    "the root's equals what the provider reported, over a batch in which some fail (express: %s)",
    async (express, { expect }) => {
      let calls = 0;
      const prompt = provider.script(({ protocol }) => {
        const n = ++calls;
        const cacheWrite = protocol === 'anthropic' ? 7 * n : 0;
        return { text: 'Not JSON.', tokens: { input: 1000 + 37 * n, output: 11 * n, cacheRead: 13 * n, cacheWrite } };
      });
      const item = await t.write({
        express,
        tasks: {
          m: ask(prompt, { model: x('inputs.model'), json_mode: x('inputs.n % 4 == 1') }),
          no: fail('after paying', { after: ['m'], when: x('inputs.n % 4 == 2') }),
        },
      });
      const items = range(8).map((n) => ({ n, model: MODELS[n < 4 ? 0 : 1] }));
      const run = await t.run({ tasks: { all: batch({ workflow_path: item, items }), own: ask(prompt) } });

      expect((await t.tasks(run)).all.batch).toMatchObject({ succeeded: 4, failed: 4 });
      const [cost, bills] = [await costOf(run), billsOf(prompt)];
      expect(bills).toHaveLength(13);
      expect(cost.total_usd).toBeCloseTo(sum(bills.map(dollars)), 12);
      expect(cost.tokens).toMatchObject({
        input: sum(bills.map((b) => b.input)),
        output: sum(bills.map((b) => b.output)),
      });
      for (const model of MODELS) {
        expect(cost.by_provider[model]).toBeCloseTo(sum(bills.filter((b) => model.endsWith(b.model)).map(dollars)), 12);
      }
      expect(cost.unpriced).toEqual([]);
    },
  );

  test('includes a grandchild that spends money and then fails', async ({ expect }) => {
    const grandchild = await t.write({
      tasks: { m: ask(tenCents(), { model: 'openai/house' }), no: fail('late', { after: ['m'] }) },
    });
    const run = await t.run({ tasks: { child: subflow(await t.write({ tasks: { g: subflow(grandchild) } })) } });
    expect(run.status).toBe('failed');
    expect(await costOf(run)).toMatchObject({
      total_usd: expect.closeTo(0.1),
      by_task: { child: expect.closeTo(0.1) },
    });
  });

  test("uses the user's prices first, and names what has no price or no counts", async ({ expect }) => {
    const counted = provider.script(() => ({ text: 'Hi.', tokens: { input: 1000, output: 1, cacheRead: 900 } }));
    const { output, id } = await t.run({
      tasks: {
        own: ask(counted, { model: 'openai/house' }),
        free: ask(counted, { model: 'openai/gpt-4o' }),
        unknown: ask(counted, { model: 'openai/mystery' }),
        silent: ask(provider.script(() => ({ text: 'Hi.', tokens: null }))),
      },
    });
    expect(Object.values(output).map((task) => task.cost_usd)).toEqual([expect.closeTo(0.02, 9), 0, null, null]);
    expect(await costOf({ id })).toMatchObject({
      tokens: { input: 3000 },
      unpriced: ['openai/mystery', 'openai/gpt-4o-mini'],
    });
  });

  test('names a model whose call was cut off, and not one that refused the call', async ({ expect }) => {
    const hanging = provider.script(hang);
    const asking = (prompt, inputs?) => ({ tasks: { m: ask(prompt, inputs, { retry: 'never' }) } });
    const cancelled = await t.start(asking(hanging));
    await eventually(() => provider.asked(hanging).length > 0);
    await t.braid.runs.cancel(cancelled.id);
    const runs = await Promise.all([
      t.ended(cancelled),
      t.run(asking(provider.script(hang), { timeout_seconds: 0.2 })),
      t.run(asking(provider.script(() => ({ raw: { body: '{"choices":' } })))),
      t.run(asking(provider.script(() => ({ error: { status: 429 } })))),
    ]);
    const named = ['openai/gpt-4o-mini'];
    expect((await Promise.all(runs.map(costOf))).map(({ unpriced }) => unpriced)).toEqual([named, named, named, []]);
  });

  test('names no model whose server could not be reached', async ({ expect, onTestFinished }) => {
    const gone = await startServer();
    const other = await startBraid({ env: { OPENAI_BASE_URL: gone.url } });
    onTestFinished(() => other.close());
    await gone.close();
    const { id, error } = await other.run({ tasks: { m: ask('Hi.', { model: MODELS[0] }, { retry: 'never' }) } });
    expect([error.code, (await other.braid.inspect(id, 'cost')).unpriced]).toEqual(['MODEL_UNAVAILABLE', []]);
  });

  test('refuses a call when BRAID_PRICES cannot be read, or no model is named', async ({ expect }) => {
    const { OPENAI_BASE_URL, OPENAI_API_KEY } = provider.env;
    const other = await startBraid({ env: { OPENAI_BASE_URL, OPENAI_API_KEY, BRAID_PRICES: '{"openai/x":{"in":1}}' } });
    const prompt = tenCents();
    const errors = [];
    for (const model of ['openai/x', null])
      errors.push((await other.run({ tasks: { m: ask(prompt, { model }) } })).error);
    await other.close();
    expect(errors.map(({ code }) => code)).toEqual(['INVALID_SETTING', 'MODEL_NOT_CONFIGURED']);
    expect(provider.asked(prompt)).toEqual([]);
  });
});

describe.concurrent('budget_usd', () => {
  test('stops a batch: only the calls in flight go over', async ({ expect }) => {
    const prompt = tenCents();
    const item = await t.write({ tasks: { m: ask(prompt, { model: 'openai/house' }) } });
    const all = batch({ workflow_path: item, items: range(12), max_concurrency: 3 });
    const run = await t.run({ budget_usd: 0.35, tasks: { all } });

    const made = provider.asked(prompt).length;
    expect(made).toBeGreaterThanOrEqual(4);
    expect(made).toBeLessThanOrEqual(3 + 3);
    expect(run.error.cause.code).toBe('BUDGET_EXCEEDED');
    expect((await costOf(run)).total_usd).toBeCloseTo(made * 0.1);
  });

  test('refuses a model with no price before calling it, in a child too', async ({ expect }) => {
    const prompt = tenCents();
    const child = await t.write({ tasks: { m: ask(prompt, { model: 'openai/mystery' }) } });
    const { error } = await t.run({ budget_usd: 1, tasks: { child: subflow(child) } });
    expect(error.cause).toMatchObject({ code: 'MODEL_UNPRICED', message: expect.stringContaining('BRAID_PRICES') });
    expect(provider.asked(prompt)).toEqual([]);
  });

  test('fails a call that comes back with no token counts', async ({ expect }) => {
    const prompt = provider.script(() => ({ text: 'Hi.', tokens: null }));
    expect((await t.run({ budget_usd: 1, tasks: { m: ask(prompt) } })).error.code).toBe('MODEL_UNPRICED');
    expect(provider.asked(prompt)).toHaveLength(1);
  });
});

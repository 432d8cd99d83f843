import { once } from 'node:events';
import { describe, test, vi } from 'vitest';
import { defineNode, NodeError, z } from '../../src/index.js';
import { useApi } from '../support/api.js';
import { inBothModes, x } from '../support/flows.js';

const behaviours = new Map();
const lines = [];
const keep = (fields, message) => lines.push({ ...fields, message });

const scripted = defineNode({
  type: 'test/scripted',
  description: 'Does what its test says.',
  input: z.object({ script: z.int(), count: z.int().default(2), token: z.string().optional() }),
  output: z.object({ total: z.number() }),
  run: (input, context) => behaviours.get(input.script)(context, input),
});

const t = useApi({
  nodes: [scripted],
  env: { BRAID_SECRET_TOKEN: 'hunter2-hunter2' },
  log: { debug: keep, info: keep, warn: keep, error: keep },
});

function flowOf(express, behaviour, { with: inputs = {}, ...more } = {}) {
  behaviours.set(behaviours.size, behaviour);
  return {
    express,
    tasks: { own: { uses: scripted.type, with: { script: behaviours.size - 1, ...inputs }, ...more } },
  };
}

inBothModes((express) => {
  test('a node gets its parsed input, and the same key on each attempt but not in another run', async ({ expect }) => {
    const seen = [];
    const flaky = ({ attempt, idempotencyKey }, { count }) => {
      seen.push({ attempt, idempotencyKey });
      if (attempt === 1) throw new NodeError('BUSY', 'Later.', { transient: true });
      return { total: count };
    };
    const flow = flowOf(express, flaky, { retry: { backoff: '10ms' } });
    expect((await t.run(flow)).output).toEqual({ own: { total: 2 } });
    await t.run(flow);
    expect(seen.map(({ attempt }) => attempt)).toEqual([1, 2, 1, 2]);
    const keys = seen.map(({ idempotencyKey }) => idempotencyKey);
    expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 2, 2]);
  });

  test('an error of unknown outcome is not repeated unless the task says so', async ({ expect }) => {
    const broken = vi.fn(() => Promise.reject(new Error('The line dropped.')));
    const run = await t.run(flowOf(express, broken));
    expect(run.error).toMatchObject({ code: 'NODE_ERROR', message: expect.stringContaining('The line dropped.') });
    expect(broken).toHaveBeenCalledTimes(1);
  });

  test("cancelling a run aborts its node's signal", async ({ expect }) => {
    let signal;
    const run = await t.start(flowOf(express, (context) => once((signal = context.signal), 'abort')));
    await expect.poll(() => signal?.aborted).toBe(false);
    expect((await t.post(`/runs/${run.id}/cancel`, { wait_seconds: 100 })).body.status).toBe('cancelled');
    await expect.poll(() => signal.aborted).toBe(true);
  });

  test('a cost counts although the node then fails', async ({ expect }) => {
    const run = await t.run(
      flowOf(express, ({ addCost }) => {
        addCost(0.25);
        throw new NodeError('DECLINED', 'No.');
      }),
    );
    expect(run.error.code).toBe('DECLINED');
    expect((await t.get(`/runs/${run.id}/inspect?view=cost`)).body).toMatchObject({ by_task: { own: 0.25 } });
  });

  test('a log line carries the run and task, and no secret', async ({ expect }) => {
    const logging = ({ log }, { token }) => {
      log.info({ token }, `Calling with ${token}`);
      return { total: 0 };
    };
    const run = await t.run(flowOf(express, logging, { with: { token: x('secrets.TOKEN') } }));
    const line = lines.find(({ run_id, message }) => run_id === run.id && message.startsWith('Calling'));
    expect(line).toMatchObject({ task: 'own', attempt: 1 });
    expect(JSON.stringify(line)).not.toContain('hunter2');
  });

  test('an output that breaks the contract fails the task and names the field', async ({ expect }) => {
    const run = await t.run(flowOf(express, () => ({ total: 'many' })));
    expect(run.error).toMatchObject({ code: 'INVALID_OUTPUT', message: expect.stringContaining('total') });
  });
});

describe('before a run', () => {
  test('a misspelt port is refused with the nearest one', async ({ expect }) => {
    const { status, body } = await t.post('/runs', { definition: flowOf(false, vi.fn(), { with: { cuont: 1 } }) });
    expect({ status, detail: body.detail }).toEqual({ status: 400, detail: expect.stringContaining('"count"') });
  });

  test('the catalog and the file schema have the node', async ({ expect }) => {
    const node = (await t.get('/nodes')).body.items.find(({ type }) => type === scripted.type);
    expect(node).toMatchObject({ kind: 'effect', input: { required: ['script'] }, output: { required: ['total'] } });
    expect(await (await fetch(`${t.url}/workflow.schema.json`)).text()).toContain(scripted.type);
  });
});

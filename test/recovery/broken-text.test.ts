// Half an emoji is valid JSON, but no valid UTF-8, and Temporal's core stops the whole worker for such a string.
import { expect, test } from 'vitest';
import { defineNode, NodeError, z } from '../../src/index.js';
import { startWorker } from '../../workers/worker.js';
import { startBraid, useBraid } from '../support/braid.js';
import { fail, inBothModes, set, subflow, x } from '../support/flows.js';

const HALF = 'No \ud83d';

const thrower = defineNode({
  type: 'test/throw',
  description: 'Throws what it is given.',
  input: z.object({ text: z.string(), isPlain: z.boolean() }),
  output: z.object({}),
  run({ text, isPlain }) {
    throw isPlain ? new Error(text) : new NodeError(text, text);
  },
});
const t = useBraid({ nodes: [thrower] });

/** The run's workflow must close too, which takes a worker that is still there. */
async function failureOf({ id }) {
  const { cause } = await t.braid.core.temporal.client.workflow
    .getHandle(id)
    .result()
    .catch((error) => error);
  return [(await t.braid.runs.get(id)).error.message, cause.message];
}

inBothModes((express) => {
  test.for([
    ['utils/fail', { uses: 'utils/fail', with: { message: x('inputs.text'), code: x('inputs.text') } }],
    ["a node's error", { uses: thrower.type, with: { text: x('inputs.text'), isPlain: true } }],
    ["a node's refusal", { uses: thrower.type, with: { text: x('inputs.text'), isPlain: false } }],
  ])('half an emoji from %s fails only its run', async ([, a], { expect }) => {
    expect(await failureOf(await t.start({ express, tasks: { a } }, { text: HALF }))).toEqual([HALF, 'No \ufffd']);
  });

  test('a name that is cut in the middle of an emoji runs, as a child too', async ({ expect }) => {
    const name = `${express ? 'e' : 's'}${'🧶'.repeat(40)}`;
    const child = await t.write(
      JSON.stringify({ name: `${HALF}${express}`, express, tasks: { a: set() } }),
      `half-${express}.json`,
    );
    expect((await t.run({ name, express, tasks: { call: subflow(child) } })).status).toBe('completed');
  });
});

test('half an emoji in a rejection fails only its run', async () => {
  const run = await t.start({ tasks: { ask: { uses: 'utils/approver' } } });
  const open = async () => (await t.braid.approvals.list({ runId: run.id })).items;
  await expect.poll(open).toHaveLength(1);
  await t.braid.approvals.answer((await open())[0].id, { approved: false, reason: HALF });
  expect((await failureOf(run))[0]).toContain(HALF);
});

test('half an emoji in the name of a workspace or in the label of a schedule stops nothing', async () => {
  const definition = { tasks: { a: { uses: 'workspace/describe', timeout: '1s' } } };
  expect((await t.braid.start({ definition, workspace: HALF, waitSeconds: 100 })).error.code).toBe('TIMEOUT');
  await t.braid.workflows.register(JSON.stringify({ name: `job ${HALF}`, tasks: { a: fail(HALF) } }));
  const { items } = await t.braid.workflows.list();
  const workflow_id = items.find(({ name }) => name.startsWith('job')).id;
  const { id } = await t.braid.schedules.create({ workflow_id, run_at: '0s', label: HALF });
  await expect.poll(async () => (await t.braid.schedules.get(id)).status).toBe('failed');
});

test('a Braid whose worker has ended by itself is unhealthy', async ({ onTestFinished }) => {
  const own = await startBraid();
  onTestFinished(() => own.close());
  const { TemporalWorker } = await import('../../workers/temporal-worker.js');
  const { run } = TemporalWorker.prototype;
  TemporalWorker.prototype.run = function () {
    delete TemporalWorker.prototype.run;
    const running = run.call(this);
    // This is how the SDK's worker ends itself when its core reports a fault.
    this.unexpectedErrorSubject.error(new Error('The core gave up.'));
    return running;
  };
  await expect((await startWorker(own.braid)).stopped).rejects.toThrow('The core gave up.');
  await expect(own.braid.checkHealth()).rejects.toMatchObject({ code: 'WORKER_STOPPED', kind: 'unavailable' });
});

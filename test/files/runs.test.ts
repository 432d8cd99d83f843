import { buffer, text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { defineNode, fileSchema, NodeError, z } from '../../src/index.js';
import { sweep } from '../../src/retention/sweep.js';
import { rowCounts } from '../store/rows.js';
import { useBraid } from '../support/braid.js';
import { get, set, subflow, x } from '../support/flows.js';

const ABOUT = { name: 'a.txt', type: 'text/plain' };
const refused = new Set();

const shout = defineNode({
  type: 'test/shout',
  description: 'Writes a file in capitals.',
  input: z.object({ file: fileSchema, name: z.string().default('loud.txt'), refuseOnce: z.string().optional() }),
  output: z.object({ file: fileSchema }),
  async run({ file, name, refuseOnce }, { files }) {
    if (refuseOnce && refused.size < refused.add(refuseOnce).size) throw new NodeError('NOT_YET', 'Not yet.');
    return { file: await files.save((await text(files.open(file))).toUpperCase(), { name, type: file.type }) };
  },
});

const t = useBraid({ nodes: [shout], env: { BRAID_SECRET_TOKEN: 'a-long-secret-token', BRAID_SECRET_PIN: '1' } });
const shouting = (file, more = {}) => ({ uses: 'test/shout', with: { file: x(file), ...more } });
/** As if all that has ended were past its retention. Resolves to the names of the files that are left. */
async function sweepAll() {
  await sweep(t.braid.core, Date.now() + 1);
  const rows = await t.braid.core.store.database.db.selectFrom('braid_files').select('value').execute();
  return rows.map(({ value }) => JSON.parse(value).name as string).sort();
}

test.for([false, true])("a file goes through a user's node, a subflow and a retry (express: %s)", async (express) => {
  const inputs = { file: { type: 'file' } };
  const tasks = { a: shouting('inputs.file', { refuseOnce: `${express}` }) };
  const child = await t.write({ express, inputs, tasks, outputs: x('tasks.a.output') });
  const first = shouting('inputs.file', { name: x('secrets.TOKEN') });
  const second = subflow(child, { input_data: x('tasks.first.output') });
  const definition = { express, inputs, tasks: { first, second }, outputs: x('tasks.second.output.response') };
  const run = await t.run(definition, { file: await t.braid.files.save('müller', ABOUT) });
  expect(run.status).toBe('failed');
  const { output } = await t.retry(run);
  expect(await text(t.braid.files.open(output.file))).toBe('MÜLLER');
  const { db } = t.braid.core.store.database;
  expect(JSON.stringify(await db.selectFrom('braid_files').selectAll().execute())).not.toContain('secret-token');
});

test("a short secret that is by chance in a file's id or size does not spoil the file", async () => {
  const tasks = { a: shouting('inputs.file', { name: `pin-${x('secrets.PIN')}` }) };
  const { output } = await t.run({ tasks }, { file: await t.braid.files.save('a', ABOUT) });
  expect([output.a.file.name, await text(t.braid.files.open(output.a.file))]).toEqual(['pin-***', 'A']);
});

test('an input of the type file takes only a file that is in the store, and any other input takes a look-alike', async () => {
  const file = await t.braid.files.save('z', ABOUT);
  const inputs = {
    one: { type: 'file', default: null, properties: { size: { maximum: 1 } } },
    many: { type: 'array', items: { type: ['file', 'null'] }, default: [] },
    data: { type: 'object', default: {} },
  };
  const problemsOf = (input) =>
    t.braid.launcher.plan({ definition: { inputs, tasks: { a: set() } }, input }, 'token').then(
      () => [],
      (error) => error.problems.map(({ path, message }) => `${path}: ${message}`),
    );
  const fake = { ...file, name: 'other.txt' };
  expect(await problemsOf({ one: file, many: [file, null], data: fake })).toEqual([]);
  for (const one of ['a.txt', {}, { ...file, more: 1 }])
    expect(await problemsOf({ one })).toEqual([expect.stringContaining('one: This must be a file')]);
  expect(await problemsOf({ many: [file, fake] })).toEqual([expect.stringContaining('many.1: This is no file')]);
  const larger = await t.braid.files.save('ab', ABOUT);
  expect(await problemsOf({ one: larger })).toEqual([expect.stringContaining('one.size: ')]);
  await sweepAll();
  expect(await problemsOf({ one: file })).toEqual([expect.stringContaining('past its retention')]);
});

describe('retention', () => {
  test("keeps a file that an open run has read from another run's output", async () => {
    const file = await t.braid.files.save('a', ABOUT);
    const maker = await t.run({ tasks: { a: shouting('inputs.file') } }, { file });
    const server = await t.serve(() => ({ body: maker.output.a }));
    const wait = { uses: 'utils/wait_for_event', with: { event: 'go' }, after: ['read'] };
    const reader = await t.start({ tasks: { read: get(server, '/'), wait } });
    await expect.poll(async () => (await t.tasks(reader)).read.status).toBe('success');
    await expect.poll(sweepAll).toEqual(['loud.txt']);
    await t.braid.events.send(reader.id, 'go');
    await expect.poll(sweepAll).toEqual([]);
  });

  test("keeps the files of a workflow's text, and of a schedule's params and last result, until those go", async () => {
    const [fallback, file] = await Promise.all(
      ['default', 'param'].map((name) => t.braid.files.save(name, { ...ABOUT, name })),
    );
    const inputs = { file: { type: 'file', default: fallback } };
    const definition = { name: 'nightly', inputs, tasks: { a: shouting('inputs.file') } };
    await t.braid.workflows.register(JSON.stringify(definition));
    const { schedules } = t.braid;
    const { id } = await schedules.create({ workflow_id: 'nightly', run_at: '0 9 1 1 *', params: { file } });
    await schedules.trigger(id);
    await expect.poll(() => schedules.result(id).catch(() => undefined)).toBeDefined();
    await expect.poll(() => sweepAll().then(() => rowCounts(t.braid.core.store))).not.toHaveProperty('runs');
    expect(await sweepAll()).toEqual(['default', 'loud.txt', 'param']);
    expect(String(await buffer(t.braid.files.open((await schedules.result(id)).result_data.a.file)))).toBe('PARAM');
    await schedules.delete(id);
    await expect.poll(sweepAll).toEqual(['default']);
    await t.braid.workflows.remove('nightly');
    expect(await sweepAll()).toEqual([]);
  });
});

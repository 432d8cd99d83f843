import fc from 'fast-check';
import { expect, test } from 'vitest';
import { defineNode, z } from '../../src/index.js';
import { API_KEY, useApi } from '../support/api.js';
import { newProject } from '../support/cli.js';
import { batch, callsTo, get, inBothModes, post, set, subflow, x } from '../support/flows.js';
import { jsonText, LOOK_ALIKE } from './json-texts.js';

const echo = defineNode({
  type: 'test/echo',
  description: 'Gives its input back, as a value and as JSON.',
  input: z.object({ value: z.unknown(), counts: z.record(z.string(), z.number()).optional() }),
  output: z.object({ value: z.unknown(), json: z.string(), counts: z.record(z.string(), z.number()).optional() }),
  run: ({ value, counts }) => ({ value, counts, json: JSON.stringify(value) }),
});
const env = useApi({ nodes: [echo], env: { BRAID_SECRET_PIN: '67890123' } });

const NUMBERS = '{"id":8123456789012345679,"amount":98765432109.123456789,"rate":1.000000000000000001,"fee":1.10}';
const PLAIN = { id: '8123456789012345679', amount: 98765432109.12346, rate: 1, fee: 1.1 };
const JSON_TYPE = { 'content-type': 'application/json' };
const serving = (body: string) => env.serve(() => ({ headers: JSON_TYPE, body }));
const textsTo = (server, path) => callsTo(server, path).map(({ text }) => text);

inBothModes((express) => {
  test('any JSON arrives as it left, through a subflow, a batch, a loop and a retry', async ({ expect }) => {
    const texts = fc.sample(jsonText, { seed: express ? 1 : 2, numRuns: 400 });
    const sent = `[${texts.join()}]`;
    let isMended = false;
    const server = await env.serve(({ path }) =>
      path === '/gate' ? { status: isMended ? 200 : 400 } : { headers: JSON_TYPE, body: path === '/in' ? sent : '{}' },
    );
    const child = await env.write({
      express,
      inputs: { values: { type: 'array' } },
      tasks: {
        keep: set({ values: x('inputs.values') }),
        gate: get(server, '/gate'),
        send: post(server, '/child', x('tasks.keep.output.values'), { after: 'gate' }),
      },
      outputs: x('tasks.keep.output.values'),
    });
    const item = await env.write({ express, tasks: { send: post(server, '/item', x('inputs.value')) } });
    const failed = await env.run({
      express,
      tasks: {
        fetch: get(server, '/in'),
        call: subflow(child, { input_data: { values: x('tasks.fetch.output.body') } }),
        each: batch({ workflow_path: item, items: x('tasks.call.output.response.chunk(200)'), max_concurrency: 1 }),
        loop: set(
          { half: x('tasks.call.output.response.chunk(200)[repeat.index].map(value, value)') },
          { repeat: { until: 'repeat.index == 1', collect: x('repeat.last.output.half') } },
        ),
        send: post(server, '/out', x('tasks.loop.collected.flatten()')),
      },
    });
    expect(failed.error?.code).toBe('SUBFLOW_FAILED');
    isMended = true;
    expect((await env.retry(failed)).error).toBeNull();

    expect(textsTo(server, '/in')).toHaveLength(1);
    expect(textsTo(server, '/child')).toEqual([sent]);
    expect(textsTo(server, '/item')).toEqual([`[${texts.slice(0, 200).join()}]`, `[${texts.slice(200).join()}]`]);
    expect(textsTo(server, '/out')).toEqual([sent]);
  });

  test("scripts, users' nodes and callers get doubles and strings, and cannot pose as a number", async ({ expect }) => {
    const server = await serving(`{"numbers":${NUMBERS},"other":${LOOK_ALIKE}}`);
    const body = x('tasks.fetch.output.body');
    const run = await env.run(
      {
        express,
        tasks: {
          fetch: get(server, '/in'),
          script: { uses: 'tools/code_js', with: { script: 'input', input: body } },
          node: {
            uses: 'test/echo',
            with: { value: body, counts: x('{"__proto__": tasks.fetch.output.body.numbers.fee}') },
          },
          send: post(server, '/out', [x('tasks.script.output.result'), x('tasks.node.output.value'), x('inputs')]),
        },
        outputs: { body, seen: x('tasks.node.output.json'), counts: x('toJson(tasks.node.output.counts)') },
      },
      JSON.parse(LOOK_ALIKE),
    );
    const plain = { numbers: PLAIN, other: JSON.parse(LOOK_ALIKE) };
    expect(run.output).toEqual({ body: plain, seen: JSON.stringify(plain), counts: '{"__proto__":1.1}' });
    expect(run.input).toEqual(plain.other);
    expect(textsTo(server, '/out')).toEqual([JSON.stringify([plain, plain, plain.other])]);
    expect((await env.get(`/runs/${run.id}/tasks/fetch`)).body.output.body).toEqual(plain);
  });

  test("a file's numbers go as they were typed", async ({ expect }) => {
    const server = await env.serve();
    const run = await env.run(`
      express: ${express}
      max_parallelism: 2.0
      inputs: { fee: { type: number, maximum: 2.50, default: 1.10 } }
      tasks:
        keep: { uses: utils/set, with: { __proto__: 1.50 } }
        json:
          uses: tools/http
          with:
            url: ${server.url}/json
            method: PUT
            timeout_seconds: 30.0
            query: { v: 1.10, sha: 1234e56, __proto__: [0x1F, 7] }
            headers: { x-version: 2.10 }
            body: [8123456789012345679, 1.000000000000000001, +.50, 5., 0x1F, 01234, '${x('inputs.fee')}', '${x('tasks.keep.output')}']
        form:
          uses: tools/http
          with: { url: '${server.url}/form', method: POST, headers: { content-type: application/x-www-form-urlencoded }, body: { a: { b: 10.50 } } }
    `);
    expect(run.error).toBeNull();
    expect(callsTo(server, '/json?v=1.10&sha=1234e56&__proto__=0x1F&__proto__=7')).toMatchObject([
      {
        headers: { 'x-version': '2.10' },
        text: '[8123456789012345679,1.000000000000000001,0.50,5,31,"01234",1.10,{"__proto__":1.50}]',
      },
    ]);
    expect(textsTo(server, '/form')).toEqual(['a%5Bb%5D=10.50']);
  });

  test('a value that would bend the URL fails its task before any call', async ({ expect }) => {
    const server = await env.serve();
    const cancel = post(server, `/orders/${x('inputs.id')}/cancel`);
    const run = await env.run({ express, tasks: { cancel } }, { id: '#1001' });
    expect(run.error).toMatchObject({ code: 'INVALID_INPUT', message: expect.stringContaining('urlEncode()') });
    expect(server.requests).toEqual([]);
  });
});

test.concurrent('a JSON definition, an input, an event and a callback keep their digits', async ({ expect }) => {
  const server = await env.serve();
  const both = `[${NUMBERS},${LOOK_ALIKE}]`;
  const definition = JSON.stringify({
    tasks: {
      url: post(server, '/url', x('run.callback_urls.hook')),
      hook: { uses: 'utils/wait_for_event' },
      event: { uses: 'utils/wait_for_event' },
      send: post(server, '/out', [
        'HERE',
        x('inputs.value'),
        x('tasks.event.output.payload'),
        x('tasks.hook.output.payload'),
      ]),
    },
  }).replace('"HERE"', () => both);
  const { body: run } = await env.post('/runs', `{"definition":${definition},"input":${both}}`);
  await env.post(`/runs/${run.id}/events/event`, both, JSON_TYPE);
  await expect.poll(() => textsTo(server, '/url'), { timeout: 60_000 }).toHaveLength(1);
  await fetch(env.url + new URL(textsTo(server, '/url')[0]).pathname, {
    method: 'POST',
    headers: JSON_TYPE,
    body: both,
  });
  expect((await env.ended(run)).input).toEqual([PLAIN, JSON.parse(LOOK_ALIKE)]);
  expect(textsTo(server, '/out')).toEqual([`[${both},${both},${both},${both}]`]);
});

test.concurrent(
  'the command sends the digits that it was given, and prints doubles and strings',
  async ({ expect }) => {
    const server = await env.serve();
    const workflow = await env.write({ tasks: { send: post(server, '/out', x('inputs')) }, outputs: x('inputs') });
    const project = await newProject({ BRAID_URL: env.url, BRAID_API_KEY: API_KEY });
    await project.write('input.yaml', 'id: 8123456789012345679\namount: 98765432109.123456789');
    const settings = ['--set', 'rate=1.000000000000000001', '--set', 'fee=1.10'];
    const run = await project
      .json(['run', workflow, '--input-file', 'input.yaml', ...settings])
      .finally(() => project.close());
    expect(run.output).toEqual(PLAIN);
    expect(textsTo(server, '/out')).toEqual([NUMBERS]);
  },
);

test.concurrent("a schedule's input keeps its digits", async ({ expect }) => {
  const server = await env.serve();
  await env.write({ name: 'scheduled', tasks: { send: post(server, '/out', x('inputs')) } });
  await env.braid.workflows.sync();
  const { body } = await env.post('/schedules', `{"workflow_id":"scheduled","run_at":"1d","params":${NUMBERS}}`);
  expect(body.params).toEqual(PLAIN);
  await env.post(`/schedules/${body.id}/trigger`);
  await expect.poll(() => textsTo(server, '/out'), { timeout: 60_000 }).toEqual([NUMBERS]);
  expect((await env.post('/schedules', { workflow_id: 'scheduled', run_at: '6M' })).body.detail).toContain('months');
});

test.concurrent(
  'a long number that holds a secret is masked, and goes back to its origin whole',
  async ({ expect }) => {
    const server = await serving('[8123456789012345679]');
    const fetch = { uses: 'tools/http', with: { url: server.url, headers: { pin: x('secrets.PIN') } } };
    const run = await env.run({
      tasks: { fetch, send: post(server, '/out', x('tasks.fetch.output.body')) },
      outputs: x('tasks.fetch.output.body'),
    });
    expect(run.output).toEqual([expect.stringMatching(/^\*\*\*/)]);
    expect(textsTo(server, '/out')).toEqual(['[8123456789012345679]']);
  },
);

test.concurrent("zones, months and base64 work in Temporal's sandbox", async () => {
  const outputs = x(
    `[addMonths('2027-01-31T08:00:00Z', 3, 'Europe/Berlin').formatTime('%F %T %Z', 'Europe/Berlin'),
      'é'.base64Encode(), 'w6k='.base64Decode(), '%x'.format(['é'])]`,
  );
  const run = await env.run({ tasks: { a: set() }, outputs });
  expect(run.error ?? run.output).toEqual(['2027-04-30 09:00:00 CEST', 'w6k=', 'é', 'c3a9']);
});

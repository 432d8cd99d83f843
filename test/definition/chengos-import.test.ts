import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fromChengos, importChengos } from '../../src/chengos/importer/import.js';
import { NODE_TYPES } from '../../src/chengos/importer/node-types.js';
import { compileWorkflow } from '../../src/definition/compile.js';
import { effectNodes, nodeContracts } from '../../src/effect-nodes.js';
import { chengosFile } from './chengos-graph.js';
import { errorOf } from './contracts.js';

const nodes = nodeContracts(effectNodes({}));
const sample = (name: string) =>
  readFileSync(new URL(`../fixtures/chengos/support-${name}.json`, import.meta.url), 'utf8');
const compile = (text: string) => compileWorkflow({ text }, nodes, { translate: fromChengos });

test.each(['acknowledge', 'follow-up', 'router', 'ticket-legacy'])(
  'the YAML for %s is the same workflow as its file',
  (name) => {
    expect(compile(importChengos(sample(name)))).toEqual(compile(sample(name)));
  },
);

test('a file keeps its own id unless it is given one', () => {
  const id = '7c0e4a52-1d3b-4c6f-9a8e-2b5d7f9c1e30';
  expect(compile(sample('acknowledge')).id).toBe('ac5d349a-56f1-4f9a-8bf2-5ea2ff1348c0');
  expect(compile(importChengos(sample('router'), { id })).id).toBe(id);
});

test('the bare form is the same as the current one', () => {
  const { name, description, definition } = JSON.parse(sample('router'));
  expect(compile(JSON.stringify({ name, description, ...definition }))).toEqual(compile(sample('router')));
});

test.each(Object.entries(NODE_TYPES))('every port of %s can be wired', (type, { inputs, outputs }) => {
  const edges = [
    ...Object.keys(inputs)
      .filter((port) => !/^(delay_unit|response_format)$/.test(port))
      .map((port) => `source.result > node.${port}`),
    ...Object.keys(outputs).map((port) => `node.${port} > sink.data`),
  ];
  const file = chengosFile({ source: ['tools/code_js'], node: [type], sink: ['utils/preview'] }, edges);
  expect(
    compileWorkflow({ value: file }, nodes, { translate: fromChengos }).tasks.map(({ needs }) =>
      needs.map(({ task }) => task),
    ),
  ).toEqual([[], ['source'], ['node']]);
});

test('all that Braid lacks for a file is listed, with lines', () => {
  const file = chengosFile(
    {
      items: ['utils/to_items'],
      wait: ['utils/delay', { delay_type: 'random_range' }],
      call: ['tools/http', { credential_id: 'abc', request_profile: 'general' }],
      reply: ['chat/output'],
    },
    ['call.body_sha256 > reply.context'],
  );
  const text = JSON.stringify({ ...file, definition: { ...file.definition, containers: [{ kind: 'loop' }] } }, null, 2);
  expect(errorOf(() => compile(text)).problems).toMatchObject(
    ['utils/to_items', 'delay_type', 'credential_id', 'body_sha256', 'containers'].map((cause) => ({
      code: 'NOT_SUPPORTED',
      line: expect.any(Number),
      message: expect.stringContaining(cause),
    })),
  );
});

test('an edge to a port that the node lacks orders the two, with a warning', () => {
  const file = chengosFile({ text: ['io/input_text'], route: ['utils/condition_router'] }, [
    'text.text > route.payload',
  ]);
  const yaml = importChengos(JSON.stringify(file));
  expect(yaml).toMatch(/^# Warning: .*"payload"/);
  expect(compile(yaml).tasks[1]?.needs).toEqual([{ task: 'text', need: 'output' }]);
});

test('labels that repeat or have no Latin letters still give distinct ids', () => {
  const file = chengosFile({ 'Café 1': ['utils/preview'], 'cafe-1': ['utils/preview'], 预览: ['utils/preview'] });
  expect(compileWorkflow({ value: file }, nodes, { translate: fromChengos }).tasks.map(({ id }) => id)).toEqual([
    'cafe_1',
    'cafe_1_2',
    'utils_preview',
  ]);
});

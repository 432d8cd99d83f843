import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { keyHeaderIn } from '../../src/definition/user-key.js';
import { parseJson } from '../../src/values/json-text.js';
import { useBraid } from '../support/braid.js';
import { batch, post, x } from '../support/flows.js';
import { read } from './rows-support.js';

const t = useBraid();

/** Runs a batch whose server refuses every row, and then again over its own report. Gives what each run sent. */
async function sentTwice(bytes, reading) {
  const server = await t.serve(() => ({ status: 422 }));
  const inputs = { name: { type: 'string' }, amount: { type: 'number' } };
  const workflow_path = await t.write({ express: true, inputs, tasks: { pay: post(server, '/', x('inputs')) } });
  const flow = {
    tasks: { each: batch({ workflow_path, items: x('inputs.file'), ...reading }, { on_error: 'continue' }) },
  };
  const save = (source) => t.braid.files.save(source, { name: 'rows.csv', type: 'text/csv' });
  const first = await t.run(flow, { file: await save(bytes) });
  const sent = () => server.requests.splice(0).map(({ text }) => text);
  const before = sent();
  await t.run(flow, { file: await save(await buffer(t.braid.files.open(first.output.each.failures_file))) });
  return [before, sent()];
}

test('a report of failures reads the same under the options of the file that it came from', async () => {
  const bytes = Buffer.from('March\n\nname;amount\nMüller;1,250\n', 'latin1');
  const reading = { encoding: 'windows-1252', decimal: ',', delimiter: ';', header_line: 3 };
  expect(await sentTwice(bytes, reading)).toEqual(Array(2).fill(['{"name":"Müller","amount":1.250}']));
});

test('an ambiguous number is not settled by being fed back', async () => {
  expect(await sentTwice('name;amount\nAnn;1.250\n', {})).toEqual([[], []]);
});

test('rows above a second, wider header are not dropped', async () => {
  const text = 'id,amount\n1,5\nid,amount,note\n3,7,x\n';
  const { error } = await read(text, { columns: { id: 'string', amount: 'number', note: 'string' } });
  expect(error).toMatch(/line 1\b/);
});

test("an idempotency key in a header keeps its digits, so it is not another call's key", () => {
  expect(keyHeaderIn('tools/http', parseJson('{"headers":{"Idempotency-Key":1042.10}}')).value).toBe('1042.10');
});

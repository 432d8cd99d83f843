import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { deflateRawSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readValue } from '../../cli/arguments.js';
import { useApi } from '../support/api.js';
import { x } from '../support/flows.js';
import { latin1, typed, utf16 } from './wire-support.js';

const t = useApi();
const FORM = 'application/x-www-form-urlencoded';
const MULTIPART = typed('multipart/form-data; boundary=b');
const part = (head: string, value: string) =>
  latin1(`--b\r\nContent-Disposition: form-data; ${head}\r\n\r\n${value}\r\n--b--\r\n`);
const zipped = (encoding: string) => ({ ...typed('application/json'), 'content-encoding': encoding });

test('an event is read in its charset and compression, or is refused with the cause', async () => {
  const read = [
    [typed('text/plain; charset=windows-1252'), latin1('\x80\x93\x94'), '€“”'],
    [typed('application/json'), utf16('["Müller"]'), ['Müller']],
    [typed(`${FORM}; charset=ISO-8859-1`), 'n%E4me=M%FCller+x', { näme: 'Müller x' }],
    [typed(FORM), 'a=5%&&b&a=%C3%BC=ü', { a: ['5%', 'ü=ü'], b: '' }],
    [MULTIPART, part('name="a"\r\nContent-Type: text/plain; charset=latin1', 'Müller'), { a: 'Müller' }],
    [zipped('gzip'), gzipSync('{"a":1}'), { a: 1 }],
    [zipped('deflate'), deflateRawSync('{"a":2}'), { a: 2 }],
  ] as const;
  const refused = [
    [typed(FORM), 'name=M%FCller', 400, 'The field "name" is not UTF-8 text'],
    [MULTIPART, part('name="a"', 'Müller'), 400, 'The field "a" is not UTF-8 text'],
    [MULTIPART, part('name="a"; filename="ü"', ''), 400, 'a file is not UTF-8 text'],
    [MULTIPART, 'a', 400, 'not the multipart form'],
    [typed('text/csv'), latin1('Müller'), 400, 'Name its charset'],
    [zipped('gzip'), '{"a":1}', 400, 'not valid gzip'],
    [zipped('compress'), '{}', 400, 'unknown encoding'],
    [zipped('gzip'), gzipSync(Buffer.alloc(34 << 20), { level: 1 }), 413, 'decompressed, is larger'],
  ] as const;
  const ids = read.map((_, index) => `e${index}`);
  const run = await t.start({
    tasks: Object.fromEntries(ids.map((event) => [event, { uses: 'utils/wait_for_event', with: { event } }])),
    outputs: { all: ids.map((id) => x(`tasks.${id}.output.payload`)) },
  });

  for (const [headers, body, status, cause] of refused)
    expect
      .soft(await t.post(`/runs/${run.id}/events/other`, body, headers))
      .toMatchObject({ status, body: { detail: expect.stringContaining(cause) } });
  for (const [index, [headers, body]] of read.entries())
    expect((await t.post(`/runs/${run.id}/events/${ids[index]}`, body, headers)).status).toBe(200);
  expect((await t.ended(run)).output.all).toEqual(read.map(([, , payload]) => payload));
});

test('the command reads a file in UTF-16, and refuses one in Latin-1', async () => {
  const path = join(t.home, 'input.json');
  await writeFile(path, utf16('["Müller"]'));
  expect(await readValue(path)).toEqual(['Müller']);
  await writeFile(path, latin1('["Müller"]'));
  await expect(readValue(path)).rejects.toThrow('Save it as UTF-8.');
});

test('a workflow may be saved in UTF-16', async () => {
  await writeFile(
    join(t.folder, 'wide.yaml'),
    utf16('tasks:\n  a: { uses: utils/set, with: { n: ü } }\noutputs: { n: ü }'),
  );
  expect((await t.braid.start({ workflow: 'wide.yaml', waitSeconds: 100 })).output).toEqual({ n: 'ü' });
});

import { parse as parseDisposition } from 'content-disposition';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { request } from 'node:http';
import { join } from 'node:path';
import { buffer, json } from 'node:stream/consumers';
import { describe, expect, test, vi } from 'vitest';
import { Api } from '../../cli/api/api.js';
import { LIMITS } from '../../src/values/limits.js';
import { button, MARKUP, useBrowser } from '../console/browser.js';
import { rowCounts } from '../store/rows.js';
import { API_KEY, useApi } from '../support/api.js';
import { newProject } from '../support/cli.js';
import { set, x } from '../support/flows.js';

const t = useApi();
const KEY = { authorization: `Bearer ${API_KEY}` };
/** More than a route's usual limit, and than a chunk. */
const BYTES = randomBytes(1_300_000);

const upload = (name, body, headers?) => t.post(`/files?name=${encodeURIComponent(name)}`, body, headers);
const download = ({ id }) => fetch(`${t.url}/api/v1/files/${id}`, { headers: KEY });
const beginUpload = (headers = {}) =>
  request(`${t.url}/api/v1/files`, { method: 'POST', headers: { ...KEY, ...headers } }).on('error', () => undefined);
const echo = (name, inputs) => t.post('/workflows', { name, inputs, tasks: { a: set() }, outputs: x('inputs') });

test('an upload that is too large or cut off is refused, and leaves nothing', async () => {
  const counts = () => rowCounts(t.braid.core.store);
  const large = beginUpload({ 'content-length': LIMITS.storedFileBytes + 1 });
  large.flushHeaders();
  const [response] = await once(large, 'response');
  expect(await json(response)).toMatchObject({ status: 413, code: 'LIMIT_EXCEEDED' });
  large.destroy();

  const cut = beginUpload();
  cut.write(BYTES);
  await expect.poll(counts).toEqual({ loose_contents: 1, file_chunks: 2 });
  cut.destroy();
  await expect.poll(counts).toEqual({});

  for (const headers of [{ 'content-type': 'multipart/form-data; boundary=a' }, { 'content-encoding': 'gzip' }])
    expect((await upload('a', 'text', headers)).body).toMatchObject({ status: 400, code: 'INVALID_BODY' });
});

test('an endless upload is refused at the limit, and its sender is told why', async ({ onTestFinished }) => {
  const limit = vi.spyOn(LIMITS, 'storedFileBytes', 'get').mockReturnValue(2 * BYTES.length);
  onTestFinished(() => limit.mockRestore());
  async function* endless() {
    for (;;) yield BYTES;
  }
  await expect(new Api(t.url, API_KEY).uploadBytes('/files', endless())).rejects.toMatchObject({
    code: 'LIMIT_EXCEEDED',
  });
  expect(await rowCounts(t.braid.core.store)).toEqual({});
});

test.for([
  ['rows.csv', undefined, 'text/csv'],
  ['rows.csv', 'application/x-www-form-urlencoded', 'text/csv'],
  ['rows.csv', 'application/json', 'application/json'],
  ['csv', undefined, 'application/octet-stream'],
])('%s sent as %s has the type %s, and comes back byte for byte', async ([name, sent, type]) => {
  const { status, body: file } = await upload(name, BYTES, sent && { 'content-type': sent });
  expect([status, file]).toEqual([201, { id: file.id, name, type, size: BYTES.length }]);
  const response = await download(file);
  expect(response.headers.get('content-type')).toBe(type);
  expect((await buffer(response.body)).equals(BYTES)).toBe(true);
});

test('a name and a type stay text in headers, and no download is shown as a page', async () => {
  const odd = { name: '../Müller "日本"\r\nx-more: 1\ud800', type: 'text/plain\r\nx-more: 1' };
  const { headers } = await download(await t.braid.files.save('', odd));
  expect(parseDisposition(headers.get('content-disposition'))).toMatchObject({
    type: 'attachment',
    parameters: { filename: '.._Müller "日本"__x-more: 1_' },
  });
  expect([headers.get('content-type'), headers.get('x-more')]).toEqual(['application/octet-stream', null]);
  expect(
    Object.fromEntries((await download((await upload('a.html', Buffer.from(MARKUP))).body)).headers),
  ).toMatchObject({
    'content-disposition': expect.stringMatching(/^attachment/),
    'content-security-policy': expect.stringMatching(/^sandbox;/),
    'x-content-type-options': 'nosniff',
  });
  expect((await t.get('/files/none')).body).toMatchObject({ status: 404, code: 'FILE_NOT_FOUND' });
});

test('the command uploads an input and downloads an output, and overwrites nothing', async ({ onTestFinished }) => {
  const { braid, json: printed, write, folder, close } = await newProject({ BRAID_URL: t.url, BRAID_API_KEY: API_KEY });
  onTestFinished(close);
  await echo('by-command', { scan: { type: 'file' } });
  await write('in/März=1.pdf', BYTES);
  const { scan } = (await printed(['run', 'by-command', '--file', 'scan=in/März=1.pdf'])).output;
  expect(scan).toMatchObject({ name: 'März=1.pdf', type: 'application/pdf' });
  const [saved, taken, folderSent] = await Promise.all([
    braid(['download', scan.id, 'out.pdf']),
    braid(['download', scan.id, 'in/März=1.pdf']),
    braid(['run', 'by-command', '--file', 'scan=in']),
  ]);
  expect([saved.code, (await readFile(join(folder, 'out.pdf'))).equals(BYTES)]).toEqual([0, true]);
  expect(taken).toMatchObject({ code: 2, stderr: expect.stringContaining('It exists already.') });
  expect(folderSent).toMatchObject({ code: 2, stderr: expect.stringContaining('It is a folder.') });
});

describe('the console', () => {
  const open = useBrowser();

  test('starts a run with picked files, and downloads a file of its output', async (context) => {
    const many = { type: 'array', items: { type: 'file' } };
    await echo('by-form', { scan: { type: 'file' }, pages: many, extra: { type: 'file', default: null } });
    const { page } = await open(context, `${t.url}/#key=${API_KEY}`);
    await page.goto(`${t.url}/#/workflows/by-form`);
    const picked = (name, bytes = Buffer.from(name)) => ({ name, mimeType: 'application/vnd.ms-excel', buffer: bytes });
    await page.getByLabel('scan').setInputFiles(picked('März & co.csv', BYTES));
    await page.getByLabel('pages').setInputFiles([picked('1.txt'), picked('2.txt')]);
    await button(page, 'Start run').click();

    const saving = page.waitForEvent('download');
    await button(page.getByRole('figure', { name: 'Run output' }), 'Download März & co.csv').click();
    expect((await buffer(await (await saving).createReadStream())).equals(BYTES)).toBe(true);
    expect((await t.braid.runs.get(page.url().split('/').at(-1))).output).toMatchObject({
      scan: { name: 'März & co.csv', type: 'text/csv' },
      pages: [{ name: '1.txt' }, { name: '2.txt' }],
      extra: null,
    });
  });
});

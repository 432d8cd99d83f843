import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { inBothModes, subflow, x } from '../support/flows.js';
import { fieldsIn, typed } from './wire-support.js';

const t = useBraid();

const TEXT_TYPES = ['text/csv', 'application/json', 'application/xml', 'text/plain; charset=windows-1252'];
const OTHER_TYPES = ['application/pdf', 'application/octet-stream', 'image/png; charset=utf-8'];
const BYTE_ORDER_MARKS = ['\xef\xbb\xbf', '\xff\xfe', '\xfe\xff'];

const bytesOf = (encoding: BufferEncoding) => (text: string) => Buffer.from(text, encoding);
const content = fc.oneof(
  fc.uint8Array({ size: 'medium' }).map((bytes) => Buffer.from(bytes)),
  // Values over 8 KiB take another way through the store.
  fc.uint8Array({ minLength: 1 }).map((bytes) => Buffer.alloc(9000, bytes)),
  fc.string({ unit: 'binary' }).map(bytesOf('utf8')),
  fc.json().map(bytesOf('utf8')),
  fc
    .constantFrom('', '\r\n--\r\n', '${{ 1 }}', '***', ...BYTE_ORDER_MARKS.map((mark) => `${mark}ab`))
    .map(bytesOf('latin1')),
);
const hasMark = (bytes: Buffer) => BYTE_ORDER_MARKS.some((mark) => bytes.toString('latin1').startsWith(mark));
const sample = fc
  .record({ bytes: content, type: fc.constantFrom(...TEXT_TYPES, ...OTHER_TYPES), gzip: fc.boolean() })
  .chain((given) => {
    // A byte order mark is no part of a text, so only a file keeps it.
    const ways = hasMark(given.bytes) && TEXT_TYPES.includes(given.type) ? [] : ['plain', 'plain'];
    return fc.constantFrom('file', 'multipart', ...ways).map((way) => ({ ...given, way }));
  });

const SENDS = {
  plain: (got: string) => ({
    headers: typed(x(`${got}.headers['content-type']`)),
    body: x(`${got}.body`),
    body_encoding: x(`${got}.?body_encoding`),
  }),
  file: (got: string) => ({ body: x(`${got}.body`) }),
  multipart: (got: string) => ({ headers: typed('multipart/form-data'), body: { doc: x(`${got}.body`) } }),
};

inBothModes((express) => {
  test('bytes arrive as they left, through a subflow and a retry', async ({ expect }) => {
    const samples = fc.sample(sample, { seed: express ? 2 : 1, numRuns: 40 });
    const source = await t.serve(({ path }) => {
      const { bytes, type, gzip } = samples[Number(path.slice(1))];
      return {
        headers: { ...typed(type), ...(gzip && { 'content-encoding': 'gzip' }) },
        body: gzip ? gzipSync(bytes) : bytes,
      };
    });
    let status = 422;
    const sink = await t.serve(() => ({ status }));
    const each = (make) => Object.fromEntries(samples.map(({ way }, index) => [`n${index}`, make(way, index)]));
    const child = await t.write({
      express,
      tasks: each((way, index) => ({
        uses: 'tools/http',
        with: { url: `${sink.url}/${index}`, method: 'POST', ...SENDS[way](`inputs.got.n${index}`) },
      })),
    });
    const failed = await t.run({
      express,
      tasks: {
        ...each((way, index) => ({
          uses: 'tools/http',
          with: { url: `${source.url}/${index}`, ...(way === 'plain' ? { parse_body: false } : { response: 'file' }) },
        })),
        send: subflow(child, { input_data: { got: each((_way, index) => x(`tasks.n${index}.output`)) } }),
      },
    });
    expect(failed.error?.message).toContain('422');
    status = 200;
    expect(await t.retry(failed)).toMatchObject({ status: 'completed' });

    expect(source.requests).toHaveLength(samples.length);
    expect(new Set(sink.requests.map(({ path }) => path)).size).toBe(samples.length);
    for (const request of sink.requests) {
      const { bytes, type, way } = samples[Number(request.path.slice(1))];
      const arrived =
        way === 'multipart'
          ? (await fieldsIn(request))[0][1]
          : { bytes: request.bytes, type: request.headers['content-type'] };
      expect([way, arrived.type, arrived.bytes.toString('hex')]).toEqual([way, type, bytes.toString('hex')]);
    }
  });
});

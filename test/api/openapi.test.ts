import fc from 'fast-check';
import { execFile } from 'node:child_process';
import { copyFile, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { generateApi } from 'swagger-typescript-api';
import { beforeAll, describe, test } from 'vitest';
import { API_KEY, send, useApi } from '../support/api.js';
import { batch, fail, set } from '../support/flows.js';
import { checkerOf, operationsOf } from './documented.js';

const t = useApi();
let document, operations, departures;

beforeAll(async () => {
  document = (await send('GET', `${t.url}/openapi.json`)).body;
  operations = operationsOf(document);
  departures = checkerOf(document);
});

describe.concurrent('the OpenAPI document', () => {
  test('gives every operation its own id, and declares each path parameter', ({ expect }) => {
    const ids = operations.map(({ operationId }) => operationId);
    expect(ids.filter((id, index) => !/^[a-z][A-Za-z]+$/.test(id) || ids.indexOf(id) !== index)).toEqual([]);
    for (const { path, parameters } of operations) {
      const declared = parameters.filter((one) => one.in === 'path').map(({ name }) => `{${name}}`);
      expect(new Set(declared), path).toEqual(new Set(path.match(/{\w+}/g)));
    }
  });

  test('makes a client that compiles and drives a subflow, a batch, a schedule and inspect', async ({ expect }) => {
    const output = join(t.home, 'client');
    await generateApi({
      spec: structuredClone(document),
      output,
      fileName: 'client.ts',
      moduleNameFirstTag: true,
      silent: true,
    });
    // The generator exempts its output from checks, which are the point here.
    const client = await readFile(join(output, 'client.ts'), 'utf8');
    await writeFile(join(output, 'client.ts'), client.replace(/^\/\/ @ts-\w+$/m, ''));
    await writeFile(join(output, 'package.json'), '{ "type": "module" }');
    await copyFile('test/fixtures/client/drive.ts', join(output, 'drive.ts'));
    const tsc = join(process.cwd(), 'node_modules/typescript/bin/tsc');
    const flags = ['--strict', '--skipLibCheck', '--target', 'es2023', '--module', 'nodenext'];
    const compiled = await promisify(execFile)(process.execPath, [tsc, ...flags, 'drive.ts'], { cwd: output }).catch(
      (error) => error,
    );
    expect(compiled.stdout).toBe('');

    const checkedFetch = async (url, request) => {
      const response = await fetch(url, request);
      const matches = ({ method, path }) =>
        method === request.method && new RegExp(`^${path.replaceAll(/{\w+}/g, '[^/]+')}$`).test(new URL(url).pathname);
      const text = await response.clone().text();
      const { status, headers } = response;
      expect(departures(operations.find(matches), { status, headers, body: text && JSON.parse(text) })).toEqual([]);
      return response;
    };
    const { drive } = await import(join(output, 'drive.js'));
    expect(await drive(t.url, API_KEY, checkedFetch)).toEqual({
      subflow: 8,
      batch: [2, null, 6],
      failed: [1],
      succeeded: 2,
      scheduled: { response: 42 },
      schedules: 1,
      views: [0, 'success', [['twice']], 1],
    });
  });

  test('is shown at /docs from files of this server alone', async ({ expect }) => {
    const page = await send('GET', `${t.url}/docs`);
    const files = Array.from(
      page.body.matchAll(/(?:src|href)=["']([^"'#]+)/g),
      ([, link]) => new URL(link, `${t.url}/docs`),
    );
    expect(files.length).toBeGreaterThan(2);
    for (const file of files) {
      expect(file.origin).toBe(t.url);
      expect((await send('GET', file.href)).status).toBe(200);
    }
    expect((await send('GET', `${t.url}/docs/swagger-ui-init.js`)).body).toContain('"validatorUrl": null');
  });
});

describe('every route', () => {
  test('under /api/v1 answers 401 without the key', async ({ expect }) => {
    const guarded = operations.filter(({ path }) => path.startsWith('/api/v1/'));
    expect(guarded.length).toBeGreaterThan(30);
    for (const { method, path } of guarded) {
      for (const authorization of ['', 'Bearer', `Bearer ${API_KEY}x`, `Basic ${API_KEY}`]) {
        const url = t.url + path.replaceAll(/{\w+}/g, '1');
        const { body } = await send(method, url, method === 'GET' ? undefined : '{', { authorization });
        expect(body, `${method} ${path}`).toMatchObject({ status: 401, code: 'UNAUTHORIZED' });
      }
    }
    for (const path of ['/%61pi/v1/runs', '/api/v1/runs/', '/api/v1/nothing']) {
      expect((await send('GET', t.url + path)).status).toBe(401);
    }
  });

  test('answers any request as documented, and never with 500', async ({ expect }) => {
    const leaf = await t.write({ tasks: { a: set() } }, 'leaf.yaml');
    const run = await t.run({
      tasks: {
        all: batch({ workflow_path: leaf, items: [{}] }),
        ask: { uses: 'utils/approver', timeout: '1ms', on_error: 'continue' },
        last: fail('no', { after: ['all', 'ask'] }),
      },
    });
    const approval = (await t.get(`/runs/${run.id}/tasks/ask`)).body.output.request_id;
    const schedule = (await t.post('/schedules', { workflow_id: 'leaf', run_at: '0 9 1 1 *' })).body.id;
    const real = [run.id, run.id, approval, String(schedule), 'leaf', leaf, 'all'];
    const odd = [
      '',
      ' ',
      '\0',
      "' or '1'='1",
      '"',
      '../../x.yaml',
      '__proto__',
      'constructor',
      '%',
      '-1',
      '1e400',
      '1.5',
    ];
    const long = ['9'.repeat(30), `${'9'.repeat(400)}~x`, 'x'.repeat(300), 'x'.repeat(1500) + '.yaml'];
    const word = fc.oneof(fc.constantFrom(...real), fc.constantFrom(...odd, ...long), fc.string({ unit: 'binary' }));
    const value = fc.oneof(word, fc.integer({ min: -1, max: 9 }), fc.jsonValue({ maxDepth: 2 }), fc.constant('\ud800'));
    const fieldsOf = (schema) => {
      const properties = (document.components.schemas[schema?.$ref?.split('/').pop()] ?? schema)?.properties ?? {};
      const fields = Object.entries(properties).map(([name, field]) => [name, field.enum ?? []]);
      return someOf([...fields, ['tasks', []]].slice(0, fields.length || 1), value);
    };
    const someOf = (fields, any) => {
      const pairs = fields.map(([name, known]) =>
        fc.tuple(fc.constant(name), known.length > 0 ? fc.oneof(fc.constantFrom(...known), any) : any),
      );
      return pairs.length > 0 ? fc.array(fc.oneof(...pairs), { maxLength: 3 }) : fc.constant([]);
    };
    const types = [
      'application/json',
      'application/json',
      'text/plain; charset=x',
      'multipart/form-data',
      'application/x-www-form-urlencoded',
    ];

    for (const operation of operations) {
      const { method, path, parameters, requestBody } = operation;
      const inQuery = parameters
        .filter((one) => one.in === 'query')
        .map(({ name, schema }) => [name, schema.enum ?? []]);
      const fields = fieldsOf(requestBody?.content['application/json']?.schema).map((pairs) =>
        JSON.stringify(Object.fromEntries(pairs)),
      );
      const junk = fc.oneof(fc.json(), fc.uint8Array(), fc.constant('['.repeat(9000) + ']'.repeat(9000)));
      const request = fc.record({
        segments: fc.array(
          word.filter((text) => !/^\.{0,2}$/.test(text)),
          { minLength: 3, maxLength: 3 },
        ),
        query: someOf(inQuery, word),
        body: method === 'GET' ? fc.constant(undefined) : fc.oneof({ arbitrary: fields, weight: 4 }, junk),
        type: fc.constantFrom(...types),
      });
      const holds = fc.asyncProperty(request, async ({ segments, query, body, type }) => {
        const parts = segments.values();
        const url = `${t.url}${path.replaceAll(/{\w+}/g, () => encodeURIComponent(parts.next().value))}?${new URLSearchParams(query).toString()}`;
        const response = await send(method, url, body, { authorization: `Bearer ${API_KEY}`, 'content-type': type });
        expect(departures(operation, response), `${method} ${path}: ${JSON.stringify(response.body)}`).toEqual([]);
      });
      const numRuns = Number(process.env.BRAID_TEST_RUNS ?? 30) * (requestBody ? 2 : 1);
      await fc.assert(holds, { seed: 5, numRuns: parameters.length > 0 ? numRuns : 2, endOnFailure: true });
    }
  });
});

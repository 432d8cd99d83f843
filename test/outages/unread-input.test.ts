import { expect, test } from 'vitest';
import { API_KEY, send, useApi } from '../support/api.js';
import { request } from 'undici';
import { set } from '../support/flows.js';

const t = useApi();

/** Their bodies are the caller's own data, or a node's input, whose refusal is an answer of 200. */
const TAKES_ANY_BODY = ['uploadFile', 'sendEvent', 'callSchedule', 'callSubflow', 'callBatch'];

async function routes() {
  const { paths } = (await send('GET', `${t.url}/openapi.json`)).body;
  return Object.entries(paths)
    .filter(([path]) => path.startsWith('/api/v1'))
    .flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, { operationId }]) => ({
        id: operationId,
        method: method.toUpperCase(),
        url: t.url + path.replaceAll(/{\w+}/g, '1'),
      })),
    );
}

/** Not `fetch`, which sends no body with a GET. */
async function refusal({ id, method, url }, query: string, body?: string) {
  const answer = await request(url + query, { method, body, headers: { authorization: `Bearer ${API_KEY}` } });
  const isNamed = (await answer.body.text()).includes('until');
  return answer.statusCode === 400 && isNamed ? [] : [`${id} answered ${answer.statusCode}`];
}

async function schedule() {
  await t.post('/workflows', { name: 'tick', tasks: { a: set() } });
  return (await t.post('/schedules', { workflow_id: 'tick', run_at: '0 0 1 1 *' })).body;
}

test('every route refuses a query parameter that it does not read', async () => {
  const all = await routes();
  expect(all.length).toBeGreaterThan(30);
  expect((await Promise.all(all.map((route) => refusal(route, '?until=1h')))).flat()).toEqual([]);
});

test('every route refuses a field of its body that it does not read', async () => {
  await schedule();
  const all = (await routes()).filter(({ id }) => !TAKES_ANY_BODY.includes(id));
  expect((await Promise.all(all.map((route) => refusal(route, '', '{"until": "1h"}')))).flat()).toEqual([]);
});

test('a refused request changes nothing, and an empty body is no input', async () => {
  const { id, status } = await schedule();
  for (const body of [{ until: '1h' }, '"1h"', [1]])
    expect((await t.post(`/schedules/${id}/pause`, body)).status).toBe(400);
  expect((await t.get(`/schedules/${id}`)).body.status).toBe(status);
  for (const body of [undefined, {}, 'null']) expect((await t.post(`/schedules/${id}/pause`, body)).status).toBe(200);
});

test('a load balancer may add a query to /health', async () => {
  expect((await send('GET', `${t.url}/health?probe=1`)).status).toBe(200);
});

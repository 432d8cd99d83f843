import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'vitest';
import { startTemporal } from '../../cli/embedded/temporal.js';
import { API_KEY, send, startTestApi } from '../support/api.js';
import { post, set } from '../support/flows.js';
import { startPostgres } from '../support/postgres.js';

const quick = { definition: { tasks: { a: set() } } };
const waiting = { tasks: { go: { uses: 'utils/wait_for_event' } } };

const outcomesOf = async (t, id) => {
  const answers = await Promise.all([
    send('GET', `${t.url}/health`),
    t.post('/runs', quick),
    t.get(`/runs/${id}`),
    t.get(`/runs/${id}?wait_seconds=1000`),
    t.get(`/runs/${id}/events`),
    t.post(`/runs/${id}/cancel`),
    t.post(`/runs/${id}/events/go`),
  ]);
  return [...new Set(answers.map(({ status, body }) => `${status} ${body.code}`))];
};

test.concurrent.for(['SIGKILL', 'SIGSTOP'])(
  'with Temporal sent %s, runs are listed, and requests are kept until it is back',
  async (signal, { expect }) => {
    const dataDir = await mkdtemp(join(tmpdir(), 'braid-temporal-'));
    let temporal = await startTemporal({ dataDir, port: 0, ui: false });
    const t = await startTestApi({ temporal: { address: temporal.address } });
    try {
      const server = await t.serve();
      const [woken, cancelled] = [await t.start(waiting), await t.start(waiting)];
      process.kill(temporal.pid, signal);
      const answers = await Promise.all([
        t.post('/runs', quick),
        t.post('/runs', { definition: { tasks: { a: post(server, '/') } } }),
        t.post(`/runs/${woken.id}/events/go`),
        t.post(`/runs/${cancelled.id}/cancel`),
        ...['/runs', `/runs/${woken.id}`, '/approvals', '/schedules'].map(t.get),
      ]);
      expect(answers.filter(({ status }) => status >= 300)).toEqual([]);
      const [started, withdrawn] = answers.map(({ body }) => body);
      await t.post(`/runs/${withdrawn.id}/cancel`);
      expect((await send('GET', `${t.url}/health`)).body.code).toBe('TEMPORAL_UNAVAILABLE');
      if (signal === 'SIGKILL')
        expect((await t.get(`/runs/${woken.id}/inspect?view=records`)).body.code).toBe('TEMPORAL_UNAVAILABLE');

      if (signal === 'SIGSTOP') process.kill(temporal.pid, 'SIGCONT');
      else temporal = await startTemporal({ dataDir, port: Number(temporal.address.split(':')[1]), ui: false });
      const ended = await Promise.all([started, woken, cancelled, withdrawn].map(t.ended));
      expect(ended.slice(0, 3).map(({ status }) => status)).toEqual(['completed', 'completed', 'cancelled']);
      // A frozen server still has the start in its socket, so only a dead one is sure to hear of the cancellation first.
      if (signal === 'SIGKILL') expect([ended[3].status, server.requests]).toEqual(['cancelled', []]);
    } finally {
      if (signal === 'SIGSTOP') process.kill(temporal.pid, 'SIGCONT');
      await t.close();
      await temporal.stop();
      await rm(dataDir, { recursive: true });
    }
  },
);

test.concurrent('with the database down, the answer is 503 until it is back', async ({ expect }) => {
  const postgres = await startPostgres();
  const t = await startTestApi({ database: postgres.url });
  try {
    const { id } = await t.start(waiting);
    await postgres.kill();
    expect(await outcomesOf(t, id)).toEqual(['503 STORE_UNAVAILABLE']);
    await postgres.start();
    expect((await t.post(`/runs/${id}/events/go`)).status).toBe(200);
    expect((await t.ended({ id })).status).toBe('completed');
  } finally {
    await t.close();
    await postgres.stop();
  }
});

test.concurrent('stopping the server ends long polls and streams, and no run', async ({ expect }) => {
  const t = await startTestApi();
  try {
    const { id } = await t.start(waiting);
    let arrived = 0;
    t.api.server.on('request', () => arrived++);
    const poll = t.get(`/runs/${id}?wait_seconds=1000`);
    const tool = t.post('/tools/subflow', { workflow_path: await t.write(waiting) });
    const stream = await fetch(`${t.url}/api/v1/runs/${id}/events`, {
      headers: { authorization: `Bearer ${API_KEY}` },
    });
    await expect.poll(() => arrived).toBe(3);

    await t.api.close();
    expect((await poll).body.status).toBe('running');
    expect((await tool).body).toMatchObject({ status: 503, code: 'SERVER_STOPPING' });
    expect(await stream.text()).not.toContain('event: end');
    await t.braid.events.send(id, 'go');
    expect((await t.ended({ id })).status).toBe('completed');
  } finally {
    await t.close();
  }
});

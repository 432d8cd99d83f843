import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { createShop } from '../../examples/order-fulfilment/shop.js';
import { eventually } from '../support/cli.js';
import { startServer } from '../support/http-server.js';
import { call, test, waitFor } from './fixtures.js';

const EXAMPLE = fileURLToPath(new URL('../../examples/order-fulfilment', import.meta.url));

function temporalOf(parent: number | undefined) {
  const rows = execFileSync('ps', ['-A', '-ww', '-o', 'pid=,ppid=,args='], { encoding: 'utf8' }).split('\n');
  const row = rows.find((text) => text.includes('start-dev') && Number(text.trim().split(/\s+/)[1]) === parent);
  return Number.parseInt(row ?? '');
}

test.concurrent(
  'a batch outlives SIGKILL of Braid and Temporal, repeating only the calls in flight',
  async ({ project, expect }) => {
    const { books, handle } = createShop();
    // From the 250th call until the kill, the shop does its work but holds back the answer.
    const held = new Set<unknown>();
    let holding = true;
    const failedOnce = new Set<unknown>();
    const shop = await startServer(async (request) => {
      const answer = handle(request);
      if (answer.status >= 500) failedOnce.add(request);
      if (holding && shop.requests.length >= 250) await new Promise(() => held.add(request));
      return answer;
    });
    const settings = ['--workflows', EXAMPLE, '--allow-host', shop.host];
    const first = await project.serve(settings);
    const { id } = await project.json(['run', 'fulfil-orders', '--set', `shop=${shop.url}`, '--detach']);

    // Once every slot is held, no answer is still on its way into the history.
    await eventually(() => held.size === 20);
    const temporal = temporalOf(first.child.pid);
    process.kill(temporal, 'SIGKILL');
    first.child.kill('SIGKILL');
    await first.ended;
    holding = false;

    await project.serve(settings);
    const run = await project.json(['show', id, '--watch']);
    await shop.close();
    expect(run).toMatchObject({
      status: 'completed',
      output: { shipped: 199, not_shipped: [expect.stringContaining('declined')] },
    });
    for (const list of [books.charged, books.shipped]) expect([list.length, new Set(list).size]).toEqual([199, 199]);
    expect([books.reserved.length, books.released, books.refunded, books.alerts.length]).toEqual([200, [113], [], 1]);

    const callsOf = new Map<string, typeof shop.requests>();
    for (const request of shop.requests) {
      const step = `${request.method} ${request.path} ${request.text}`;
      callsOf.set(step, [...(callsOf.get(step) ?? []), request]);
    }
    const repeated = [...callsOf.values()].flatMap((calls) => calls.slice(0, -1));
    expect(new Set(repeated)).toEqual(new Set([...held, ...failedOnce]));
    for (const calls of callsOf.values())
      expect(new Set(calls.map(({ headers }) => headers['idempotency-key'])).size).toBe(1);
  },
);

test.concurrent(
  'a Temporal that dies is started again, and a command that was following goes on',
  async ({ project, expect }) => {
    const server = await project.serve();
    await project.write('wait.yaml', { tasks: { go: waitFor('go') } });
    const { id } = await project.json(['run', 'wait.yaml', '--detach']);
    const watcher = project.start(['show', id, '--watch']);
    await watcher.said('utils/wait_for_event');

    process.kill(temporalOf(server.child.pid), 'SIGKILL');
    await server.said('starting it again');
    await eventually(async () => (await project.braid(['send', id, 'go', '7'])).code === 0);
    expect(JSON.parse((await watcher.ended).stdout)).toEqual({ go: { payload: 7 } });
  },
);

test.concurrent('SIGTERM lets a call in flight finish, so it is not made again', async ({ project, expect }) => {
  let answer = () => {};
  const service = await startServer(() => new Promise<void>((resolve) => (answer = resolve)));
  const server = await project.serve(['--allow-host', service.host]);
  await project.write('pay.yaml', { tasks: { pay: call(service.url) } });
  const { id } = await project.json(['run', 'pay.yaml', '--detach']);
  await eventually(() => service.requests.length === 1);
  const temporal = temporalOf(server.child.pid);

  server.child.kill('SIGTERM');
  await server.said('Shutting down');
  answer();
  expect((await server.ended).code).toBe(0);
  expect(() => process.kill(temporal, 0)).toThrow('ESRCH');
  expect(await project.json(['show', id, '--watch'])).toMatchObject({ status: 'completed' });
  expect(service.requests).toHaveLength(1);
  await service.close();
});

// The server that the recorded workflows call. Each call has a name of its own, and its receipt says whether it was
// answered before or after the upgrade. A run's output therefore shows which answers the run kept.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

export const before = (name) => `${name}, before the upgrade`;
export const after = (name) => `${name}, after the upgrade`;

async function startLedger(answer) {
  const calls = [];
  const server = createServer((request, response) => {
    const serve = async () => {
      const call = await json(request);
      calls.push(call);
      const { status = 200, receipt } = await answer(call);
      response.writeHead(status).end(JSON.stringify({ receipt }));
    };
    serve().catch(() => response.destroy());
  });
  server.keepAliveTimeout = 120_000;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    /** Each `{ name, fate, note, key }` that has arrived. */
    calls,
    close: () => server.close().closeAllConnections(),
  };
}

/** Gives each call the fate that it asks for. A held call is never answered. */
export const startLedgerBeforeUpgrade = () =>
  startLedger(({ name, fate }) => {
    if (fate === 'held') return new Promise(() => undefined);
    return fate === 'answered' ? { receipt: before(name) } : { status: fate === 'refused' ? 402 : 500 };
  });

/** Holds every call until `opened` resolves, and then answers it, whatever fate it asks for. */
export const startLedgerAfterUpgrade = (opened) =>
  startLedger(({ name }) => opened.then(() => ({ receipt: after(name) })));

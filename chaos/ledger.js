// The server that every workflow calls. Its log is the evidence: it trusts nothing that Braid says of itself.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

/**
 * A call is `{ job, item, step, after }`. Each delivery is answered with a receipt of its own, and a call names in
 * `after` the receipt that it was given by the step before. That shows which delivery Braid recorded, and by when.
 */
export async function startLedger(random) {
  const deliveries = [];
  const jobs = new Map();
  const mended = new Set();
  const of = (job) => jobs.get(job) ?? jobs.set(job, []).get(job);

  async function serve(request, response) {
    const { job, item = 0, step: asked, after = null, pad = '' } = await json(request);
    // Once mended it is another call, which must come with another key.
    const step = asked === 'refused' && mended.has(job) ? 'mended' : asked;
    const key = request.headers['idempotency-key'];
    const isFirst = !of(job).some((earlier) => earlier.item === item && earlier.step === step);
    const delivery = { position: deliveries.length, at: Date.now(), job, item, step, after, key, padding: pad.length };
    deliveries.push(delivery);
    of(job).push(delivery);
    if (step === 'held') return;

    delivery.status = step === 'refused' ? 422 : isFirst && random.chance(0.01) ? 503 : 200;
    if (delivery.status === 200) delivery.receipt = randomUUID();
    // Slow enough that every kill finds calls in flight.
    await sleep(random.between(0, random.chance(0.1) ? 1500 : 150));
    response.writeHead(delivery.status, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ receipt: delivery.receipt, pad }));
  }

  const server = createServer((request, response) => void serve(request, response).catch(() => response.destroy()));
  server.keepAliveTimeout = 3_600_000;
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    deliveries,
    of,
    mend: (job) => mended.add(job),
    close: () => server.close().closeAllConnections(),
  };
}

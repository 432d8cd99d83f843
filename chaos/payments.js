// The server that sagas call. It keeps books of its own, and treats keys as Stripe's documentation describes.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { withIdempotency } from '../test/support/payments.js';
import { gate, serveJson } from './server.js';

export const CHARGE_TIMEOUT_SECONDS = 2;

const refusal = (status, code, headers) => ({ status, headers, body: { error: { code } } });

/** By path. `mishap` is what this call must suffer, if anything. Each changes the books first, and only then waits. */
const ACTIONS = {
  '/login'(order, mishap) {
    const token = randomUUID();
    if (mishap !== 'expire') order.tokens.add(token);
    return { body: { token } };
  },
  async '/charge'(order, mishap = '') {
    if (mishap === 'decline') return refusal(402, 'card_declined');
    order.standing.charge++;
    if (mishap.includes('expire')) order.tokens.clear();
    // Long enough that the next attempt finds the key at work.
    if (mishap.includes('hang')) await sleep((CHARGE_TIMEOUT_SECONDS + 2) * 1000);
    if (mishap === 'hold') {
      order.isHeld = true;
      await order.hold.opened;
    }
    return mishap === 'crash' ? refusal(500, 'api_error', { 'stripe-should-retry': 'false' }) : {};
  },
  // A refund names the order, since the caller may never have learnt of the charge.
  '/refund'(order) {
    order.standing.charge = Math.max(0, order.standing.charge - 1);
    return {};
  },
  '/ship'(order, mishap) {
    if (mishap === 'refuse') return refusal(422, 'out_of_stock');
    order.standing.ship++;
    return {};
  },
};

export async function startPayments() {
  const deliveries = [];
  const orders = new Map();
  const act = withIdempotency(async ({ path, body }) => {
    const order = orders.get(body.job);
    const answer = await ACTIONS[path](order, order.mishaps[path]?.shift());
    // Slow enough that faults find calls in flight.
    await sleep(100);
    return answer;
  });

  async function serve(request) {
    const { path, headers, body } = request;
    const delivery = { at: Date.now(), job: body.job, path, key: headers['idempotency-key'] };
    deliveries.push(delivery);
    // The token is checked before the key is looked up, so a 401 is not stored and says nothing of earlier calls.
    const isAllowed = path === '/login' || orders.get(body.job).tokens.has(headers.authorization?.split(' ')[1]);
    const answer = isAllowed ? await act(request) : refusal(401, 'token_expired');
    delivery.status = answer.status ?? 200;
    return answer;
  }

  return {
    ...(await serveJson(serve)),
    deliveries,
    /** `mishaps` lists, by path, what its first calls suffer. A replay suffers none. */
    open(job, mishaps) {
      const order = { mishaps, tokens: new Set(), standing: { charge: 0, ship: 0 }, hold: gate(), isHeld: false };
      orders.set(job, order);
      return order;
    },
    standing: (job) => ({ ...orders.get(job).standing }),
  };
}

// A payment server with a ledger, behind `tools/http`'s own contract and its own reading of statuses. It runs on timers
// alone, so that a test can take days in no time.
import { defineNode, NodeError } from '../../../src/engine/effect.js';
import { httpInput, httpOutput } from '../../../src/nodes/http/contract.js';
import { callFailure, isOk, statusFailure } from '../../../src/nodes/http/failure.js';
import { hang } from '../../support/flows.js';
import { withIdempotency } from '../../support/payments.js';

const DAY_MS = 86_400_000;

export const FATES = [
  'succeeds',
  'is declined',
  'is throttled',
  'never arrives',
  'fails',
  'acts and fails',
  'acts and hangs',
  'outlasts its timeout',
  'kills its worker',
] as const;

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** `fates` gives what becomes of each write in turn, and how many seconds it takes. */
export function openShop(fates) {
  const shop = { standing: [], logins: 0, tokenExpired: false, killWorker: () => undefined };
  const atWork = new Set();
  const keys = new Map();

  async function act(call) {
    const { fate, seconds, path, body } = call;
    const work = pause(1000 * (fate === 'outlasts its timeout' ? 30 + seconds : seconds)).then(async () => {
      // Braid cannot know of a call that nobody answered for, so the server puts an undo behind it.
      if (path === '/undo') for (const other of atWork) if (other.path === '/do' && other.isLost) await other.work;
      if (fate === 'is declined') return { status: 402 };
      if (fate === 'fails') return { status: 500 };
      if (path === '/do') shop.standing.push(body.effect);
      else shop.standing = shop.standing.filter((effect) => !effect.startsWith(body.effect));
      return { status: fate === 'acts and fails' ? 500 : 200 };
    });
    atWork.add(Object.assign(call, { work }));
    return work.finally(() => atWork.delete(call));
  }

  async function serve(call) {
    const { path, headers, fate } = call;
    if (path === '/login') {
      shop.tokenExpired = false;
      return { status: 200, body: { token: `token-number-${++shop.logins}` } };
    }
    if (headers.authorization && shop.tokenExpired) return { status: 401 };
    if (fate === 'is throttled') return { status: 429 };
    if (fate === 'never arrives') return hang();
    const key = headers['idempotency-key'];
    if (!(keys.get(key)?.expiresAt > Date.now()))
      keys.set(key, { expiresAt: Date.now() + DAY_MS, answer: withIdempotency(act) });
    const answer = await keys.get(key).answer(call);
    return fate === 'acts and hangs' ? hang() : answer;
  }

  const node = defineNode({
    type: 'tools/http',
    description: '',
    input: httpInput,
    output: httpOutput,
    async run(input, context) {
      const { pathname: path } = new URL(input.url);
      const [fate, seconds] = (path.endsWith('do') && fates.shift()) || ['succeeds', 1];
      const headers = { 'idempotency-key': context.idempotencyKey, ...input.headers };
      const call = { path, headers, body: input.body, text: JSON.stringify(input.body), fate, seconds };
      call.isLost = fate === 'kills its worker' || fate === 'outlasts its timeout';
      if (fate === 'kills its worker') setTimeout(shop.killWorker, 100);
      const { status, body = {} } = await new Promise((resolve, reject) => {
        const giveUp = (error) => reject(callFailure(input, error, true));
        const timer = setTimeout(giveUp, 30_000, new NodeError('HTTP_TIMEOUT', 'No answer.', { transient: true }));
        context.signal.onabort = () => giveUp(new NodeError('CANCELLED', 'Aborted.'));
        void serve(call).then((answer) => (clearTimeout(timer), resolve(answer)));
      });
      const output = { status_code: status, headers: {}, body };
      if (!isOk(status, undefined)) throw statusFailure(input, output, 2, false);
      return output;
    },
  });
  return Object.assign(shop, { node, loseCalls: () => atWork.forEach((call) => (call.isLost = true)) });
}

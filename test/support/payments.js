// A payment server that treats idempotency keys as Stripe's documentation describes.
// Plain JavaScript, so that the chaos run can use it too.

/**
 * `act` does what a request asks. Its answer, a refusal too, is stored under the request's key and replayed. A key that
 * is still at work gets 409, and a key that comes with another request 400.
 */
export function withIdempotency(act) {
  const keys = new Map();
  return async (received) => {
    const key = received.headers['idempotency-key'];
    const request = `${received.path} ${received.text}`;
    const known = keys.get(key);
    if (known && known.request !== request) return { status: 400, body: { error: { type: 'idempotency_error' } } };
    if (known) return known.answer ?? { status: 409, body: { error: { code: 'idempotency_key_in_use' } } };
    const entry = { request };
    keys.set(key, entry);
    entry.answer = await act(received);
    return entry.answer;
  };
}

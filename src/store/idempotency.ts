import { createHash, randomUUID } from 'node:crypto';
import { BraidError } from '../values/errors.js';
import { canonicalJson } from '../values/json.js';
import type { Db } from './database.js';

const hashOf = (value: unknown): string => createHash('sha256').update(canonicalJson(value)).digest('hex');

/** Callers' `Idempotency-Key`s. */
export class IdempotencyStore {
  constructor(private readonly db: Db) {}

  /**
   * Returns the first result for `key`. Until one is saved, `act` may run more than once, even at the same time,
   * but always with the same `token`, which it must use to do its work only once. With no key, the token is new.
   */
  async once<Result>(
    key: string | undefined,
    request: unknown,
    act: (token: string) => Promise<Result>,
  ): Promise<Result> {
    if (key === undefined) return act(randomUUID());
    const claim = { key: hashOf(key), body: hashOf(request), token: randomUUID(), claimed_at: Date.now() };
    const first = await this.db
      .insertInto('idempotency')
      .values(claim)
      .onConflict((clash) => clash.column('key').doUpdateSet({ key: claim.key }))
      .returningAll()
      .executeTakeFirstOrThrow();
    if (first.body !== claim.body) {
      throw new BraidError('IDEMPOTENCY_KEY_REUSED', 'This Idempotency-Key was already used for a different request.', {
        kind: 'conflict',
      });
    }
    if (first.result !== null) return JSON.parse(first.result) as Result;

    const result = await act(first.token);
    await this.db
      .updateTable('idempotency')
      .set({ result: JSON.stringify(result ?? null) })
      .where('key', '=', claim.key)
      .where('result', 'is', null)
      .execute();
    return result;
  }
}

// Stripe, and the services that follow it, may forget an idempotency key after 24 hours. The same call would then act again.

const KEY_LIFETIME_MS = 86_400_000;

export const OUTCOME_UNKNOWN = 'OUTCOME_UNKNOWN';

export function mayBeForgotten(sentAt: number | undefined, now: number): boolean {
  return sentAt !== undefined && now - sentAt > KEY_LIFETIME_MS;
}

/** `subject` starts the sentence. */
export function forgottenKey(subject: string): string {
  return `${subject} has an unknown outcome and was first sent over 24 hours ago, so the server may have forgotten its key.`;
}

// A seal lets a worker turn a mask back into the text that it replaced. It is deterministic authenticated encryption
// (a synthetic IV from HMAC, then AES-CTR), so a retry gets the same mask and sees no changed input.
import { createCipheriv, createHmac, timingSafeEqual } from 'node:crypto';
import type { Masking } from '../engine/run.js';
import { markOf } from '../values/masks.js';
import type { Leaf } from './texts.js';

const IV_BYTES = 16;
const ORIGIN_BYTES = 8;
/** Padding keeps a mask from showing how long its text is. */
const PADDED_TO = 32;

const hmac = (key: string | Buffer, data: string | Buffer): Buffer => createHmac('sha256', key).update(data).digest();

/** The masking of a new run with no parent. Its retries and descendants inherit it. */
export function newMasking(storeKey: string, runId: string): Masking {
  return { names: [], marked: { mark: markOf(hmac(storeKey, 'mark').toString('hex')), scope: runId } };
}

export interface Unsealed {
  original: Leaf;
  isFrom(origin: string): boolean;
}

/** Seals the forms of one secret, for one run. Without the store's key, a guess at a short secret cannot be checked. */
export class Sealer {
  private readonly keys: Record<'iv' | 'cipher' | 'origin', Buffer>;

  constructor(
    storeKey: string,
    scope: string,
    readonly secret: string,
  ) {
    const keyFor = (use: string): Buffer => hmac(storeKey, JSON.stringify([use, scope, secret]));
    this.keys = { iv: keyFor('iv'), cipher: keyFor('cipher'), origin: keyFor('origin') };
  }

  seal(original: Leaf, origin: string): string {
    // The secret as it is needs no text, which keeps the usual mask short.
    const json = Buffer.from(original === this.secret ? '' : JSON.stringify(original));
    const padding = Buffer.alloc((PADDED_TO - (json.length % PADDED_TO)) % PADDED_TO, ' ');
    // The origin is inside the seal, since a masked base URL must be opened before the call's origin is known.
    const plain = Buffer.concat([this.digestOf(origin), json, padding]);
    const iv = this.ivOf(plain);
    return Buffer.concat([iv, this.crypt(iv, plain)]).toString('base64url');
  }

  /** Returns `undefined` unless this sealer made exactly this seal. */
  open(seal: string): Unsealed | undefined {
    const bytes = Buffer.from(seal, 'base64url');
    if (bytes.length < IV_BYTES + ORIGIN_BYTES || bytes.toString('base64url') !== seal) return undefined;
    const iv = bytes.subarray(0, IV_BYTES);
    const plain = this.crypt(iv, bytes.subarray(IV_BYTES));
    if (!timingSafeEqual(iv, this.ivOf(plain))) return undefined;
    const json = plain.subarray(ORIGIN_BYTES).toString();
    return {
      original: json === '' ? this.secret : (JSON.parse(json) as Leaf),
      isFrom: (origin) => this.digestOf(origin).equals(plain.subarray(0, ORIGIN_BYTES)),
    };
  }

  private digestOf(origin: string): Buffer {
    return hmac(this.keys.origin, origin).subarray(0, ORIGIN_BYTES);
  }

  private ivOf(plain: Buffer): Buffer {
    return hmac(this.keys.iv, plain).subarray(0, IV_BYTES);
  }

  private crypt(iv: Buffer, bytes: Buffer): Buffer {
    return createCipheriv('aes-256-ctr', this.keys.cipher, iv).update(bytes);
  }
}

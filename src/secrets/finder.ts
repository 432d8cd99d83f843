import type { FileSigner } from '../files/signer.js';
import { MARKED_MASK, PLAIN_MASK } from '../values/masks.js';
import { formsOf } from './forms.js';
import { mapTexts, textOf, type Change, type Leaf } from './texts.js';

const SHORTEST_FRAGMENT = 4;
const AROUND_MASKS = new RegExp(`(${MARKED_MASK.source})`);

/** Gives the mask for `found`, which is a form of `secret`, or a number whose digits hold it. */
export type MaskFor = (found: Leaf, secret: string) => string;

/** Libraries quote the start of a value in their errors, and mark the cut with dots. */
function maskCutSecrets(message: string, secrets: string[]): string {
  const maskEnd = (piece: string, secret: string): string => {
    for (let length = Math.min(secret.length, piece.length); length >= SHORTEST_FRAGMENT; length--) {
      if (piece.endsWith(secret.slice(0, length))) return piece.slice(0, -length) + PLAIN_MASK;
    }
    return piece;
  };
  const pieces = message.split(/(["']?(?:…|\.{3}))/);
  return pieces.map((piece, index) => (index < pieces.length - 1 ? secrets.reduce(maskEnd, piece) : piece)).join('');
}

/** Finds a fixed set of secrets in values, in one pass. */
export class Finder {
  private readonly secrets: string[];
  /** Has a group for each secret. */
  private readonly pattern: RegExp;

  constructor(
    secrets: string[],
    private readonly signer?: FileSigner,
  ) {
    this.secrets = secrets.toSorted((first, second) => second.length - first.length);
    this.pattern = new RegExp(this.secrets.map((secret) => `(${formsOf(secret)})`).join('|'), 'g');
  }

  /**
   * For data. A number is masked whole, so that it can be put back as a number. `sparesMasks` keeps a short secret from
   * being found inside a seal. It is not for outside text, which could hide a secret in the shape of a mask.
   */
  mask<Value>(value: Value, maskFor: MaskFor, sparesMasks = false): Value {
    return this.change(value, (leaf) => {
      if (typeof leaf !== 'string') {
        let mask: string | undefined;
        this.replace(textOf(leaf), (_digits, secret) => (mask ??= maskFor(leaf, secret)));
        return mask ?? leaf;
      }
      if (!sparesMasks) return this.replace(leaf, maskFor);
      const pieces = leaf.split(AROUND_MASKS);
      return pieces.map((piece, index) => (index % 2 === 0 ? this.replace(piece, maskFor) : piece)).join('');
    });
  }

  /** For text that is only read. Mask a text before cutting it short, never after. */
  maskPlainly<Value>(value: Value): Value {
    return this.change(value, (leaf) => {
      const masked = textOf(leaf).replace(this.pattern, PLAIN_MASK);
      return masked === textOf(leaf) ? leaf : masked;
    });
  }

  /** Masks a secret's start where a message was cut. It is for errors alone: in data, that would be chance. */
  maskCuts<Value>(value: Value): Value {
    return this.change(value, (leaf, isMessage) =>
      isMessage && typeof leaf === 'string' ? maskCutSecrets(leaf, this.secrets) : leaf,
    );
  }

  private change<Value>(value: Value, change: Change): Value {
    if (this.secrets.length === 0) return value;
    // A secret can be in a genuine file's id or size only by chance, and masking it there would spoil the file.
    const spares = (part: object): boolean =>
      this.signer !== undefined &&
      this.signer.isFile(part) &&
      [part.name, part.type].every((text) => change(text, false) === text);
    return mapTexts(value, Object.assign(change, { spares }));
  }

  private replace(text: string, maskFor: MaskFor): string {
    return text.replace(this.pattern, (found, ...groups: unknown[]) =>
      maskFor(found, this.secrets[groups.findIndex((group) => group !== undefined)] as string),
    );
  }
}

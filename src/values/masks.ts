// How a masked secret is written. Stored runs hold these forms, so later releases must still read them.

/** What errors and logs show for a secret. It is ordinary text. */
export const PLAIN_MASK = '***';

/** A mask in data, or the start of one that was cut. */
export const MARKED_MASK = /\*\*\*\{Mk[\da-f]{10}[\w-]*\}?/g;

/** A mark tells a store's masks from other text. It has both letter cases, so that a change of case breaks a mask. */
export function markOf(hex: string): string {
  return `Mk${hex.slice(0, 10)}`;
}

/**
 * A mask in data. Only a mask with a `seal` can be turned back into its secret. The seal has the mark on both sides, so
 * that either half of a cut mask is recognised, and URL encoding changes the braces, so that it is recognised too.
 */
export function markedMask(mark: string, seal?: string): string {
  return `${PLAIN_MASK}{${mark}${seal === undefined ? '' : seal + mark}}`;
}

/** The seal of a whole mask with this mark. */
export function sealIn(mask: string, mark: string): string | undefined {
  const seal = mask.slice(`${PLAIN_MASK}{${mark}`.length, -`${mark}}`.length);
  return mask === markedMask(mark, seal) ? seal : undefined;
}

/** An error may quote data. With plain masks, its text can be sent anywhere. */
export function withPlainMasks(text: string): string {
  return text.replace(MARKED_MASK, PLAIN_MASK);
}

// Node 20's own `TextDecoder` reads windows-1252 wrongly: it gives control characters for € “ and ”.
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';

/**
 * A decoder for text that begins with the bytes `start`, where a byte order mark overrides `charset`. It never replaces a
 * character: `decode` throws a TypeError instead. An unknown charset is a RangeError here.
 */
export function strictDecoder(start: Uint8Array, charset = 'utf-8'): InstanceType<typeof TextDecoder> {
  return new TextDecoder(getBOMEncoding(start) ?? charset, { fatal: true });
}

/** `undefined` if the bytes are not text in that charset, or the charset is unknown. */
export function decodeText(bytes: Uint8Array, charset?: string): string | undefined {
  try {
    return strictDecoder(bytes, charset).decode(bytes);
  } catch {
    return undefined;
  }
}

export function charsetOf(contentType: string): string | undefined {
  return /;\s*charset\s*=\s*["']?([\w:.-]+)/i.exec(contentType)?.[1];
}

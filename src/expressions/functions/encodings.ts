import { base64, base64nopad, base64urlnopad } from '@scure/base';
import { withPlainMasks } from '../../values/masks.js';
import { expressionError } from '../values.js';
import { builtin, wrongArgument, type Builtin } from './signature.js';

export function utf8Of(text: string): Uint8Array {
  if (!text.isWellFormed()) throw expressionError('The text is not well-formed.');
  // Once it is encoded, a mask could no longer be recognised, and would be sent on as data.
  if (withPlainMasks(text) !== text) throw expressionError('The text holds a masked secret, which cannot be encoded.');
  // Temporal's sandbox has the host's encoder, whose arrays are not the sandbox's own kind.
  return new Uint8Array(new TextEncoder().encode(text));
}

function encoder(codec: typeof base64): Builtin {
  return builtin(['string'], ([text], budget) => {
    budget.spend(20 + 2 * text.length);
    return codec.encode(utf8Of(text));
  });
}

export const ENCODING_FUNCTIONS: Record<string, Builtin> = {
  base64Encode: encoder(base64),
  base64UrlEncode: encoder(base64urlnopad),
  base64Decode: builtin(['string'], ([text], budget) => {
    budget.spend(20 + 2 * text.length);
    const digits = text.replace(/[\r\n]/g, '').replace(/={1,2}$/, '');
    try {
      const bytes = (/[-_]/.test(digits) ? base64urlnopad : base64nopad).decode(digits);
      return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
    } catch {
      throw wrongArgument('base64Decode', 'the base64 of UTF-8 text', text);
    }
  }),
};

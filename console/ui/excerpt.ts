import { cut } from './format.js';

/** The start of a value as JSON, at most `length` long. It never writes out the rest, which can be 32 MiB. */
export function excerpt(value: unknown, length: number, indent = 0): { text: string; isCut: boolean } {
  // Each value takes at least one character, so all that is dropped here lies past the cut.
  let room = length + 1;
  const text = JSON.stringify(
    value ?? null,
    (_key, part: unknown) => {
      if (room <= 0) return undefined;
      const kept = typeof part === 'string' || Array.isArray(part) ? part.slice(0, room) : part;
      room -= typeof kept === 'string' ? kept.length + 1 : 1;
      return kept;
    },
    indent,
  );
  return { text: cut(text, length), isCut: text.length > length };
}

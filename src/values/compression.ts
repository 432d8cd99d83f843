import { pipeline, Readable, type Transform } from 'node:stream';
import { createBrotliDecompress, createInflateRaw, createUnzip } from 'node:zlib';
import { messageOf } from './errors.js';
import { own } from './json.js';

type Bytes = AsyncIterable<Uint8Array>;
/** Makes the caller's own error from the end of a sentence, such as "is not valid gzip: …". */
type Refusal = (problem: string) => Error;

/** Each coding costs a decompressor, and the sender chooses how many there are. */
const MAX_CODINGS = 3;
const OPTIONS = { chunkSize: 64 * 1024 };
const unzip = (): Transform => createUnzip(OPTIONS);

const DECOMPRESSORS: Record<string, (firstByte: number) => Transform> = {
  gzip: unzip,
  'x-gzip': unzip,
  // Some servers leave out the header that `deflate` should have. Raw data does not begin as zlib's or gzip's does.
  deflate: (first) => ((first & 0x0f) === 8 || first === 0x1f ? unzip() : createInflateRaw(OPTIONS)),
  br: () => createBrotliDecompress(OPTIONS),
};

async function* withoutCoding(source: Bytes, coding: string, refusal: Refusal): Bytes {
  const pieces = source[Symbol.asyncIterator]();
  const first = await pieces.next();
  // An empty body, as of a HEAD or a 204, may still name a coding.
  if (first.done) return;
  const decompressor = own(DECOMPRESSORS, coding);
  if (!decompressor) throw refusal(`has the unknown encoding "${coding}"`);

  let sourceError: unknown;
  async function* all(): Bytes {
    yield first.value;
    const next = (): Promise<IteratorResult<Uint8Array>> =>
      pieces.next().catch((error: unknown) => Promise.reject((sourceError = error)));
    yield* { [Symbol.asyncIterator]: () => ({ next }) };
  }
  try {
    yield* pipeline(all, decompressor(first.value[0] ?? 0), () => undefined);
  } catch (error) {
    throw sourceError ?? refusal(`is not valid ${coding}: ${messageOf(error)}`);
  }
}

/** Undoes a `Content-Encoding`, piece by piece. The caller closes the source. */
export function decompressing(source: Bytes, contentEncoding: string, refusal: Refusal): Bytes {
  const codings = (contentEncoding.toLowerCase().match(/[^\s,]+/g) ?? []).filter((coding) => coding !== 'identity');
  if (codings.length > MAX_CODINGS) throw refusal(`is compressed more than ${MAX_CODINGS} times`);
  return codings.reduceRight((bytes, coding) => withoutCoding(bytes, coding, refusal), source);
}

/** `undefined` as soon as the result passes `maxBytes`. */
export async function decompressed(
  bytes: Buffer,
  contentEncoding: string,
  maxBytes: number,
  refusal: Refusal,
): Promise<Buffer | undefined> {
  if (bytes.length === 0) return bytes;
  const pieces: Uint8Array[] = [];
  let size = 0;
  for await (const piece of decompressing(Readable.from([bytes]), contentEncoding, refusal)) {
    if ((size += piece.length) > maxBytes) return undefined;
    pieces.push(piece);
  }
  return Buffer.concat(pieces);
}

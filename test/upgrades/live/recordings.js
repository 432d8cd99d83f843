// A recording is the folder test/fixtures/live/VERSION/STORE. Its files are compressed with Brotli.
import { readdirSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';

export const FIXTURES = fileURLToPath(new URL('../../fixtures/live', import.meta.url));
export const STORES = ['sqlite', 'postgres'];

/** Every version must have both stores, so a missing one fails its tests. */
export const allRecordings = () =>
  readdirSync(FIXTURES).flatMap((version) => STORES.map((store) => ({ version, store })));

/** `files` holds `temporal.db`, `manifest.json`, and `braid.db` or `braid.sql`. */
export async function saveRecording({ version, store }, files) {
  const folder = join(FIXTURES, version, store);
  await mkdir(folder, { recursive: true });
  const params = { [constants.BROTLI_PARAM_LGWIN]: constants.BROTLI_MAX_WINDOW_BITS };
  for (const [name, bytes] of Object.entries(files)) {
    await writeFile(join(folder, `${name}.br`), brotliCompressSync(bytes, { params }), { flag: 'wx' });
  }
}

export async function readRecording({ version, store }) {
  const folder = join(FIXTURES, version, store);
  const read = async (name) => [name.replace(/\.br$/, ''), brotliDecompressSync(await readFile(join(folder, name)))];
  return Object.fromEntries(await Promise.all(readdirSync(folder).map(read)));
}

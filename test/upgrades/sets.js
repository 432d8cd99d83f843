// The fixture files. A set is one recording. Each release leaves two: `VERSION` and `VERSION-wide`.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';

/** A set has a file in each of these folders, but the first set has no notes. */
export const PARTS = {
  /** Temporal's histories. */
  histories: 'json',
  /** The SQLite store. */
  data: 'db',
  /** The workflow files, and each call that `fixture/call` received. */
  notes: 'json',
  /** What the release itself did when it replayed the histories and the journals. */
  expected: 'json',
};

const folderOf = (part) => new URL(`../fixtures/${part}/`, import.meta.url);
const fileOf = (set, part) => new URL(`${set}.${PARTS[part]}.gz`, folderOf(part));

export const SETS = readdirSync(folderOf('histories')).map((file) => file.replace('.json.gz', ''));
export const isWide = (set) => set.endsWith('-wide');
export const versionOf = (set) => set.replace(/-wide$/, '');

export const has = (set, part) => existsSync(fileOf(set, part));
export const unpack = (set, part) => gunzipSync(readFileSync(fileOf(set, part)));
export const read = (set, part) => JSON.parse(unpack(set, part).toString());

/** Throws if the file exists: what a release left must never change. */
export function save(set, part, bytes) {
  mkdirSync(folderOf(part), { recursive: true });
  writeFileSync(fileOf(set, part), gzipSync(bytes, { level: 9 }), { flag: 'wx' });
}

/** Copies the set's store into `folder`, and returns the options that open the copy. */
export function copyStore(set, folder) {
  const database = join(folder, `${set}.db`);
  writeFileSync(database, unpack(set, 'data'));
  // With the default retention, a worker would delete the recorded runs once they are 30 days old.
  return { database, retentionMs: 100 * 365 * 86_400_000 };
}

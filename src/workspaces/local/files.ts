// The file actions, on real paths that `Folder.locate` has passed.
import { randomUUID } from 'node:crypto';
import type { Dirent } from 'node:fs';
import { chmod, mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { z } from 'zod';
import { BraidError } from '../../values/errors.js';
import { inMib, limitError, LIMITS } from '../../values/limits.js';
import type { listFiles } from '../contract.js';
import type { Folder } from './folder.js';

const ENTRIES_LISTED = 1000;

type Listing = z.output<typeof listFiles.output>;

function typeOf(entry: Dirent): Listing['entries'][number]['type'] {
  if (entry.isSymbolicLink()) return 'link';
  if (entry.isDirectory()) return 'directory';
  return entry.isFile() ? 'file' : 'other';
}

export async function listDirectory(folder: Folder, real: string): Promise<Listing> {
  const found = (await readdir(real, { withFileTypes: true })).sort((a, b) => (a.name < b.name ? -1 : 1));
  const entries = [];
  let total = found.length;
  for (const entry of found.slice(0, ENTRIES_LISTED)) {
    if (entry.isDirectory() && (await folder.isBraids(join(real, entry.name)))) total--;
    else entries.push({ name: entry.name, type: typeOf(entry) });
  }
  return { entries, total };
}

function notAFile(real: string): BraidError {
  return new BraidError('FILE_ERROR', `${real} is not a file.`);
}

export async function readText(real: string): Promise<string> {
  const found = await stat(real);
  // Reading a pipe or a device would never end.
  if (!found.isFile()) throw notAFile(real);
  if (found.size > LIMITS.valueBytes) throw limitError(`${real} is over the limit, ${inMib(LIMITS.valueBytes)}.`);
  const bytes = await readFile(real);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new BraidError('FILE_ERROR', `${real} is not UTF-8 text.`);
  }
}

/** The permissions of the file that a write would replace, if there is one. */
export async function modeToKeep(real: string): Promise<number | undefined> {
  const found = await stat(real).catch(() => undefined);
  if (found && !found.isFile()) throw notAFile(real);
  return found?.mode;
}

/** By a rename, so that a crash leaves no half of a file, and a hard link to one outside is not written through. */
export async function writeText(real: string, content: string): Promise<void> {
  const mode = await modeToKeep(real);
  const draft = join(dirname(real), `.braid-${randomUUID()}`);
  await mkdir(dirname(real), { recursive: true });
  try {
    await writeFile(draft, content, { flag: 'wx', mode, flush: true });
    if (mode !== undefined) await chmod(draft, mode);
    await rename(draft, real);
  } finally {
    await rm(draft, { force: true });
  }
}

import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { fileTooLarge, type FileValue } from '../../src/values/file.js';
import { LIMITS } from '../../src/values/limits.js';
import type { Api } from '../api/api.js';
import { unreadable } from '../arguments.js';

/** Refuses what is plainly wrong before a server is started or a byte is sent. */
export async function checkUploadable(path: string): Promise<void> {
  const facts = await stat(path).catch((error: unknown) => {
    throw unreadable(path, error);
  });
  if (facts.size > LIMITS.storedFileBytes) throw fileTooLarge(path);
}

async function* bytesOf(path: string): AsyncGenerator<Uint8Array> {
  try {
    yield* createReadStream(path);
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** The server gives the file its type, by its name. */
export function upload(api: Api, path: string): Promise<FileValue> {
  return api.uploadBytes(`/files?name=${encodeURIComponent(basename(path))}`, bytesOf(path));
}

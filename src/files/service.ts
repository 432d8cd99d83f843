import { randomUUID } from 'node:crypto';
import type { Log } from '../engine/effect.js';
import { treeOf } from '../engine/ids.js';
import { outlast, type Patience } from '../store/outages.js';
import { BraidError } from '../values/errors.js';
import { fileTooLarge, type Files, type FileSource, type FileValue } from '../values/file.js';
import { LIMITS } from '../values/limits.js';
import { fileIdsIn, NO_TREE } from './holds.js';
import { FileSigner } from './signer.js';
import type { FileStore } from './store.js';

const CHUNK_BYTES = 512 * 1024;
const LONGEST_FIELD = 1000;

/** The node's call that uses the files. */
export interface FileCaller {
  runId: string;
  log: Log;
  signal: AbortSignal;
}

const fileNotFound = (label: string): BraidError =>
  new BraidError('FILE_NOT_FOUND', `The file "${label}" is not in the store. It may be past its retention.`, {
    kind: 'not_found',
  });

function checkField(field: string, text: unknown): void {
  if (typeof text !== 'string' || text === '' || text.length > LONGEST_FIELD)
    throw new BraidError('INVALID_FILE', `A file's ${field} must be a text of 1 to ${LONGEST_FIELD} characters.`);
}

/** Cuts the source into chunks, of which the last may be empty. Each chunk is overwritten by the next. */
async function* chunked(source: FileSource, name: string): AsyncGenerator<Buffer> {
  const whole = typeof source === 'string' ? Buffer.from(source) : source;
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  let size = 0;
  for await (const piece of whole instanceof Uint8Array ? [whole] : whole) {
    if (!(piece instanceof Uint8Array))
      throw new BraidError('INVALID_FILE', `The source of the file "${name}" must give bytes, not a ${typeof piece}.`);
    if (size + piece.length > LIMITS.storedFileBytes) throw fileTooLarge(name);
    for (let taken = 0; taken < piece.length;) {
      const part = piece.subarray(taken, taken + CHUNK_BYTES - (size % CHUNK_BYTES));
      chunk.set(part, size % CHUNK_BYTES);
      taken += part.length;
      size += part.length;
      if (size % CHUNK_BYTES === 0) yield chunk;
    }
  }
  yield chunk.subarray(0, size % CHUNK_BYTES);
}

/** Saves and reads files, one chunk at a time. */
export class FileService implements Files {
  private readonly signer: FileSigner;

  constructor(
    private readonly store: { files: FileStore; maskKey: string },
    private readonly caller?: FileCaller,
  ) {
    this.signer = new FileSigner(store.maskKey);
  }

  /** The files for a node's call or an activity: they wait through an outage of the store, and stop with the call. */
  usedBy(caller: FileCaller): FileService {
    return new FileService(this.store, caller);
  }

  readonly isFile = (value: unknown): value is FileValue => this.signer.isFile(value);

  async save(source: FileSource, { name, type }: { name: string; type: string }): Promise<FileValue> {
    checkField('name', name);
    checkField('type', type);
    const { files } = this.store;
    const tree = this.caller ? treeOf(this.caller.runId) : NO_TREE;
    const content = randomUUID();
    const hash = this.signer.newHash();
    let [size, position, isOwned] = [0, 0, false];
    try {
      for await (const chunk of chunked(source, name)) {
        hash.update(chunk);
        size += chunk.length;
        await this.inStore(() => files.contents.write(content, position, chunk));
        position += 1;
      }
      const file = this.signer.sign(hash, { name, type, size });
      isOwned = await this.inStore(() => files.add({ file, content }, tree));
      return file;
    } finally {
      // If the store is down, the sweep deletes the content later.
      if (!isOwned) await files.contents.discard(content).catch(() => undefined);
    }
  }

  async *open(file: FileValue): AsyncGenerator<Uint8Array> {
    if (!this.isFile(file))
      throw new BraidError('NOT_A_FILE', 'The value is not a file of this store, or one of its fields was changed.');
    const { files } = this.store;
    const stored = await this.inStore(() => files.find(file.id));
    if (!stored) throw fileNotFound(file.name);
    for (let [position, read] = [0, 0]; read < file.size; position += 1) {
      const bytes = await this.inStore(() => files.contents.read(stored.content, position));
      if (!bytes) throw fileNotFound(file.name);
      read += bytes.length;
      yield bytes;
    }
  }

  /** The file that has this id. */
  async get(id: string): Promise<FileValue> {
    const stored = await this.inStore(() => this.store.files.find(id));
    if (!stored) throw fileNotFound(id);
    return stored.file;
  }

  /** Keeps the files in a node's output for as long as its run. They may be another run's. Never rejects. */
  async holdFor(output: unknown, patience: Patience): Promise<void> {
    const ids = fileIdsIn(output);
    if (ids.size === 0) return;
    // Only a worker that is stopping gives up. The call was made, so its outcome must still reach its run.
    await outlast(() => this.store.files.holds.keep(treeOf(patience.runId), ids), patience).catch(() => undefined);
  }

  private inStore<Result>(work: () => Promise<Result>): Promise<Result> {
    if (!this.caller) return work();
    const { runId, log, signal } = this.caller;
    signal.throwIfAborted();
    return outlast(work, { runId, log, isOver: () => signal.aborted });
  }
}

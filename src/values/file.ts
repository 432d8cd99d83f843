/** Stands for bytes in the store. Its id is signed together with the other fields, so none of them can be changed. */
export type FileValue = { id: string; name: string; type: string; size: number };

export const FILE_ID_PREFIX = 'file_';
export const FILE_ID_PATTERN = `${FILE_ID_PREFIX}[0-9a-f]{64}`;

export type FileSource = AsyncIterable<Uint8Array> | Uint8Array | string;

export interface Files {
  /** Text is saved as UTF-8. The same bytes, name and type give the same value. An error of `source` is passed on. */
  save(source: FileSource, about: { name: string; type: string }): Promise<FileValue>;
  /** Reads the bytes piece by piece, as they are asked for. */
  open(file: FileValue): AsyncIterable<Uint8Array>;
  /** True only for a value that `save` gave, on this store. Data that only looks like one is not a file. */
  isFile(value: unknown): value is FileValue;
}

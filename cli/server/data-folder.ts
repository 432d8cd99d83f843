import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BraidError, messageOf } from '../../src/values/errors.js';

/** The small JSON files that Braid's processes leave for each other. */
interface Notes {
  /** How to reach the control port of the server that holds the folder. */
  'server.json': { pid: number; port: number; token: string };
  /** What the last server ran with. It is removed when that server stops with nothing left to do. */
  'unfinished.json': { flags: Record<string, string>; variables: string[] };
}

function readIfThere(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

export class DataFolder {
  constructor(readonly path: string) {}

  file(name: string): string {
    return join(this.path, name);
  }

  create(): void {
    try {
      // The ignore file keeps the key out of version control, but is not ours to add to a folder that was there.
      if (mkdirSync(this.path, { recursive: true, mode: 0o700 })) writeFileSync(this.file('.gitignore'), '*\n');
    } catch (error) {
      throw new BraidError('INVALID_SETTING', `${this.path} cannot be the data folder: ${messageOf(error)}`);
    }
  }

  savedKey(): string | undefined {
    return readIfThere(this.file('api-key'))?.trim() || undefined;
  }

  key(): string {
    return this.savedKey() ?? this.replace('api-key', randomBytes(24).toString('base64url'));
  }

  read<Name extends keyof Notes>(name: Name): Notes[Name] | undefined {
    const text = readIfThere(this.file(name));
    return text ? (JSON.parse(text) as Notes[Name]) : undefined;
  }

  write<Name extends keyof Notes>(name: Name, note: Notes[Name]): void {
    this.replace(name, JSON.stringify(note));
  }

  remove(name: keyof Notes): void {
    rmSync(this.file(name), { force: true });
  }

  private replace(name: string, text: string): string {
    writeFileSync(this.file(`${name}.new`), text, { mode: 0o600 });
    renameSync(this.file(`${name}.new`), this.file(name));
    return text;
  }
}

import { lstat, realpath, stat } from 'node:fs/promises';
import { hostname } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { BraidError } from '../../values/errors.js';
import { rootRunId } from '../../engine/ids.js';

function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

function exists(path: string): Promise<boolean> {
  return lstat(path).then(
    () => true,
    () => false,
  );
}

/** With every link followed, as far as the path exists. `undefined` if a link on it leads nowhere. */
async function followed(path: string): Promise<string | undefined> {
  if (await exists(path)) return realpath(path).catch(() => undefined);
  const parent = dirname(path) === path ? undefined : await followed(dirname(path));
  return parent && join(parent, basename(path));
}

/** A workspace's folder, and the rule of which paths lie in it. */
export class Folder {
  /** The same for every way of naming this folder on this machine. */
  readonly id: string;

  private constructor(
    readonly root: string,
    private readonly dataFolder: string | undefined,
  ) {
    this.id = rootRunId(basename(root), `${hostname()}\n${root}`);
  }

  /** `dataFolder` is Braid's own, which holds its key and is kept out of reach. */
  static async open(path: string, dataFolder?: string): Promise<Folder> {
    const found = await stat(path).catch(() => undefined);
    if (!found?.isDirectory()) throw new BraidError('INVALID_WORKSPACE', `${resolve(path)} is not a folder.`);
    const folder = new Folder(await realpath(path), dataFolder && (await followed(resolve(dataFolder))));
    if (!(await folder.isBraids(folder.root))) return folder;
    throw new BraidError('INVALID_WORKSPACE', `${folder.root} is Braid's data folder, and cannot be a workspace.`);
  }

  /** Also true for the data folder of another server, which shows by its name or its lock. */
  async isBraids(path: string): Promise<boolean> {
    if (this.dataFolder !== undefined && isWithin(this.dataFolder, path)) return true;
    return basename(path) === '.braid' || exists(join(path, 'server.lock'));
  }

  /** The real place that a path names, which need not exist yet. */
  async locate(path: string): Promise<string> {
    const named = resolve(this.root, path);
    const real = isWithin(this.root, named) ? await followed(named) : undefined;
    if (real === undefined || !isWithin(this.root, real)) {
      throw new BraidError('OUTSIDE_WORKSPACE', `"${path}" does not lead to a place in the workspace's folder.`);
    }
    for (let part = real; part !== this.root; part = dirname(part)) {
      if (await this.isBraids(part)) throw new BraidError('OUTSIDE_WORKSPACE', `"${path}" is Braid's own data.`);
    }
    return real;
  }

  nameOf(real: string): string {
    return relative(this.root, real).replaceAll(sep, '/');
  }
}

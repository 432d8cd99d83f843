import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import type { Catalog } from '../src/catalog/catalog.js';
import { WORKFLOW_FILE } from '../src/catalog/targets.js';
import type { RunPlan } from '../src/runs/launcher.js';
import type { NodeContract } from '../src/definition/contract.js';
import { BraidError } from '../src/values/errors.js';
import type { Api } from './api/api.js';
import type { Connection } from './client/connect.js';
import type { Env } from './settings.js';
import { knownNodes } from './user-nodes.js';

function pathWithin(folder: string, file: string): string | undefined {
  const path = relative(realpathSync(folder), realpathSync(file));
  return path.split(sep)[0] === '..' || isAbsolute(path) ? undefined : path.replaceAll(sep, '/');
}

/** A file is read as part of the workflows folder if it is in it, and otherwise as part of its own folder. */
export function placeOf(file: string, env: Env): { folder: string; path: string } {
  const found = statSync(file, { throwIfNoEntry: false });
  if (found?.isDirectory())
    throw new BraidError('UNREADABLE_FILE', `"${file}" is a folder. Name its files: ${join(file, '*.yaml')}`);
  if (!found?.isFile()) throw new BraidError('UNREADABLE_FILE', `There is no file ${file}.`);
  if (!WORKFLOW_FILE.test(file)) throw new BraidError('UNREADABLE_FILE', `${file} must end in .yaml, .yml or .json.`);
  const folder = env['BRAID_WORKFLOWS'] ?? process.cwd();
  const path = pathWithin(folder, file);
  const real = realpathSync(file);
  return path === undefined ? { folder: dirname(real), path: basename(real) } : { folder, path };
}

/** Files are named from the workflows folder; people and editors want them from the current one. */
export function fromHere(folder: string, path: string): string {
  const near = relative(process.cwd(), join(folder, path));
  return near.startsWith(join('..', '..')) ? resolve(folder, path) : near;
}

export async function catalogOf(folder: string, nodes: NodeContract[]): Promise<Catalog> {
  const { Catalog } = await import('../src/catalog/catalog.js');
  return new Catalog({ nodes, folder });
}

/** The server may have nodes of its own. Here they take anything; it checks them itself. */
export async function nodesOfServer(api: Api): Promise<NodeContract[]> {
  const [{ z }, builtIn, { items }] = await Promise.all([
    import('zod'),
    knownNodes({}),
    api.get<{ items: { type: string; description: string }[] }>('/nodes'),
  ]);
  const anything = z.looseObject({});
  const others = items.filter(({ type }) => !builtIn.some((node) => node.type === type));
  return [
    ...builtIn,
    ...others.map(({ type, description }) => ({
      type,
      description,
      kind: 'effect' as const,
      input: anything,
      output: anything,
    })),
  ];
}

/** How to name `target` to the server. A file that the server cannot read is sent, with the files that it calls. */
export async function planOf(target: string, { api, local }: Connection, env: Env): Promise<RunPlan> {
  if (!WORKFLOW_FILE.test(target) || !existsSync(target)) return { workflow: target };
  const served = local?.profile.flags['BRAID_WORKFLOWS'];
  const workflow = served && existsSync(served) ? pathWithin(served, target) : undefined;
  if (workflow !== undefined) return { workflow };

  const { folder, path } = placeOf(target, env);
  const files = await (await catalogOf(folder, await nodesOfServer(api))).filesOf(path);
  return { definition: Object.values(files)[0], path, files };
}

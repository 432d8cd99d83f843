// The files that come with a request, for a definition that is not in the server's folder.
import { rootOf } from '../definition/pins.js';
import type { Program } from '../definition/workflow.js';
import { treePinner, type Resolve } from './call-tree.js';
import type { Edition } from './edition.js';
import type { Finder } from './finder.js';
import { choose, identifierOf, notFound, pathOf, WORKFLOW_FILE } from './targets.js';

/** A path means a sent file or nothing. A name or an id may also be the server's. */
function resolverOver(files: Edition[], finder: Finder): Resolve {
  const byPath = new Map(files.map((file) => [file.path?.normalize(), file]));
  return async (given, caller) => {
    const target = given.trim();
    if (caller.provenance !== 'sent') return finder.find(target, caller.path);
    if (WORKFLOW_FILE.test(target)) {
      const file = byPath.get(pathOf(target, caller.path).normalize());
      if (!file) throw notFound(target);
      return file;
    }
    const { column, value } = identifierOf(target);
    const named = files.filter((file) => file[column] === value);
    return choose(target, named, caller.path) ?? finder.find(target);
  };
}

/** The files are gone once the request is, so any that a computed target could name is pinned now as well. */
export async function pinWithFiles(root: Edition, files: Edition[], finder: Finder): Promise<Program> {
  const resolve = resolverOver(files, finder);
  const pin = treePinner(resolve);
  const program = await pin(root);
  if (!rootOf(program).findsSent || files.every(({ path }) => path === root.path)) return program;

  const sent = new Map<string, string>();
  const ambiguous = new Set<string>();
  for (const file of files) {
    const { root: key } = await pin(file);
    for (const name of [`/${file.path?.normalize()}`, `#${file.id}`, file.name]) {
      if (sent.has(name)) ambiguous.add(name);
      sent.set(name, key);
    }
  }
  for (const name of ambiguous) sent.delete(name);
  return { ...program, sent: Object.fromEntries(sent) };
}

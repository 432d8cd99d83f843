// The three ways to name a workflow: a file, a UUID and a name.
import { posix } from 'node:path';
import { BraidError } from '../values/errors.js';
import { suggest } from '../values/nearest.js';
import { idFromName, UUID } from '../definition/workflow-id.js';
import type { Edition } from './edition.js';

export const WORKFLOW_FILE = /\.(ya?ml|json)$/i;

export type Identifier = { column: 'id' | 'name'; value: string };

export function identifierOf(target: string): Identifier {
  return UUID.test(target)
    ? { column: 'id', value: target.toLowerCase() }
    : { column: 'name', value: target.normalize() };
}

export function outsideFolder(target: string): BraidError {
  return new BraidError('OUTSIDE_FOLDER', `"${target}" is outside the workflows folder (--workflows).`);
}

export function notFound(target: string, known: string[] = []): BraidError {
  const message = `There is no workflow ${WORKFLOW_FILE.test(target) ? 'file ' : ''}"${target}".`;
  const hint = UUID.test(target) ? '' : suggest(target, known);
  return new BraidError('WORKFLOW_NOT_FOUND', message + hint, { kind: 'not_found' });
}

/** The path, from the top of the folder, of a file that the workflow at `from` names. */
export function pathOf(target: string, from?: string | null): string {
  const given = target.replaceAll('\\', '/');
  const path = posix.join(posix.dirname(from ?? ''), given);
  if (/^(\/|[a-z]:\/)/i.test(given) || path === '..' || path.startsWith('../')) throw outsideFolder(target);
  if (/\p{Cc}/u.test(path)) throw new BraidError('INVALID_INPUT', 'A path cannot hold control characters.');
  return path;
}

type Candidate = Pick<Edition, 'provenance' | 'id' | 'name' | 'path' | 'version' | 'updatedAt'>;

function newest<Item extends Candidate>(items: Item[]): Item | undefined {
  return items.reduce<Item | undefined>(
    (best, item) => (best && best.updatedAt >= item.updatedAt ? best : item),
    undefined,
  );
}

/** Of the workflows that answer to a name or id, the one that is meant. It never guesses between two files. */
export function choose<Item extends Candidate>(
  target: string,
  candidates: Item[],
  from?: string | null,
): Item | undefined {
  if (candidates.length <= 1) return candidates[0];
  let files = candidates.filter(({ provenance }) => provenance !== 'api');
  const narrow = (test: (file: Item) => boolean): void => {
    if (new Set(files.map(({ id }) => id)).size > 1 && files.some(test)) files = files.filter(test);
  };
  if (from) narrow(({ path }) => posix.dirname(path ?? '') === posix.dirname(from));
  narrow(({ id, name }) => id === idFromName(name));
  if (new Set(files.map(({ version }) => version)).size > 1) {
    const paths = files
      .map(({ path }) => `${path}`)
      .sort()
      .join(', ');
    const message = `"${target}" could be any of ${paths}. Give each a name and an id of its own, or name the file.`;
    throw new BraidError('AMBIGUOUS_WORKFLOW', message, { kind: 'conflict' });
  }
  // Of copies, the oldest is the original.
  const [file] = files.toSorted((a, b) => a.updatedAt - b.updatedAt);
  return newest([...(file ? [file] : []), ...candidates.filter(({ provenance }) => provenance === 'api')]);
}

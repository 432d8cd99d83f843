import type { Target } from '../definition/check/outline.js';
import { callRefusal } from '../definition/call-rules.js';
import { readDocument } from '../definition/document.js';
import { BraidError, describeProblem } from '../values/errors.js';
import { LIMITS } from '../values/limits.js';
import type { Program } from '../definition/workflow.js';
import { checked, hashOf, type Edition } from './edition.js';

export type Resolve = (target: string, caller: Edition) => Promise<Edition>;

interface Subtree {
  key: string;
  /** The longest chain of calls below its root. */
  height: number;
  ids: Set<string>;
}

/** Says where in the caller's file the trouble with a target is. */
function atCall(caller: Edition, { path }: Target, { code, message, kind }: BraidError): BraidError {
  const position = caller.isData ? {} : readDocument(caller.source).locate(path);
  const problem = { code, path: path.join('.'), message, file: caller.path ?? undefined, ...position };
  const where = caller.path === null ? `In "${caller.name}": ` : '';
  return new BraidError(code, where + describeProblem(problem), { kind, problems: [problem] });
}

function refusalOf(callers: Edition[], called: Edition): BraidError | undefined {
  const refusal = callRefusal(callers, checked(callers.at(-1) as Edition).workflow.express, checked(called).workflow);
  if (!refusal) return undefined;
  const twin = callers.find(({ id, path }) => id === called.id && path && called.path && path !== called.path);
  // A file's problem has the code that its other breaches of express mode have.
  const code = refusal.code === 'NOT_EXPRESS' ? 'EXPRESS_CANNOT_WAIT' : refusal.code;
  return new BraidError(code, refusal.message + (twin ? ` ${twin.path} and ${called.path} have one id.` : ''));
}

/** Loads all that a workflow names literally, at any depth. The programs of one pinner share their `workflows`. */
export function treePinner(resolve: Resolve): (root: Edition) => Promise<Program> {
  const workflows: Program['workflows'] = {};
  const subtrees = new Map<string, Subtree>();

  async function visit(edition: Edition, callers: Edition[]): Promise<Subtree> {
    const place = `${edition.provenance} ${edition.digest}`;
    const seen = subtrees.get(place);
    // A subtree that is wrong under these callers is walked again, to find the chain.
    const fits =
      seen && callers.length + seen.height <= LIMITS.subflowDepth && !callers.some(({ id }) => seen.ids.has(id));
    if (fits) return seen;

    const { workflow, version, targets } = checked(edition);
    const chain = [...callers, edition];
    const calls = new Map<string, string>();
    const subtree = { key: '', height: 0, ids: new Set([edition.id]) };
    for (const call of targets) {
      if (calls.has(call.target)) continue;
      const called = await resolve(call.target, edition).catch((error: unknown) => {
        throw error instanceof BraidError ? atCall(edition, call, error) : error;
      });
      const refusal = refusalOf(chain, called);
      if (refusal) throw atCall(edition, call, refusal);
      const { key, height, ids } = await visit(called, chain);
      calls.set(call.target, key);
      subtree.height = Math.max(subtree.height, height + 1);
      for (const id of ids) subtree.ids.add(id);
    }
    // The path is part of the key because computed targets are relative to it.
    const findsSent = edition.provenance === 'sent' && workflow.takesLong;
    subtree.key = hashOf([version, edition.path, [...calls], ...(findsSent ? ['sent'] : [])]);
    workflows[subtree.key] = {
      workflow,
      version,
      ...(edition.path !== null && { path: edition.path }),
      calls: Object.fromEntries(calls),
      ...(findsSent && { findsSent }),
    };
    subtrees.set(place, subtree);
    return subtree;
  }

  return async (root) => ({ root: (await visit(root, [])).key, workflows });
}

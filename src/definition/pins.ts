import { own } from '../values/json.js';
import type { PinnedWorkflow, Program } from './workflow.js';

export function rootOf(program: Program): PinnedWorkflow {
  return program.workflows[program.root] as PinnedWorkflow;
}

/** A file's path from the top, with a leading slash. Temporal's sandbox has no `node:path`. */
function rootedPath(target: string, from = ''): string | undefined {
  const parts = from.split('/').slice(0, -1);
  for (const part of target.split(/[/\\]/)) {
    if (part === '..' && parts.pop() === undefined) return undefined;
    if (!['', '.', '..'].includes(part)) parts.push(part);
  }
  return /^[/\\]/.test(target) ? undefined : `/${parts.join('/')}`.normalize();
}

function sentCall(program: Program, given: string): string | undefined {
  const { findsSent, path } = rootOf(program);
  const { sent } = program;
  if (!findsSent || !sent) return undefined;
  const target = given.trim();
  const file = rootedPath(target, path);
  if (file === undefined) return undefined;
  return own(sent, file) ?? own(sent, target.normalize()) ?? own(sent, `#${target.toLowerCase()}`);
}

/** The part of a program that a call of `target` needs, if its root pinned that target. */
export function pinnedCall(program: Program, target: string): Program | undefined {
  const root = own(rootOf(program).calls, target) ?? sentCall(program, target);
  if (root === undefined) return undefined;
  const workflows: Program['workflows'] = {};
  const keys = new Set([root]);
  for (const key of keys) {
    const pinned = program.workflows[key] as PinnedWorkflow;
    if (pinned.findsSent && program.sent) return { ...program, root };
    workflows[key] = pinned;
    for (const called of Object.values(pinned.calls)) keys.add(called);
  }
  return { root, workflows };
}

/** The program with one more target pinned for its root. */
export function withCall(program: Program, target: string, called: Program): Program {
  const root = rootOf(program);
  const caller = { ...root, calls: { ...root.calls, [target]: called.root } };
  return { ...program, workflows: { ...called.workflows, ...program.workflows, [program.root]: caller } };
}

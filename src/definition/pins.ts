import { own } from './json.js';
import type { PinnedWorkflow, Program } from './workflow.js';

export function rootOf(program: Program): PinnedWorkflow {
  return program.workflows[program.root] as PinnedWorkflow;
}

/** The part of a program that a call of `target` needs, if its root pinned that target. */
export function pinnedCall(program: Program, target: string): Program | undefined {
  const root = own(rootOf(program).calls, target);
  if (root === undefined) return undefined;
  const workflows: Program['workflows'] = {};
  const keys = new Set([root]);
  for (const key of keys) {
    const pinned = program.workflows[key] as PinnedWorkflow;
    workflows[key] = pinned;
    for (const called of Object.values(pinned.calls)) keys.add(called);
  }
  return { root, workflows };
}

/** The program with one more target pinned for its root. */
export function withCall(program: Program, target: string, called: Program): Program {
  const root = rootOf(program);
  const caller = { ...root, calls: { ...root.calls, [target]: called.root } };
  return { root: program.root, workflows: { ...called.workflows, ...program.workflows, [program.root]: caller } };
}

// The nodes that run inside the interpreter, and so inside Temporal's sandbox. Effect nodes are listed in `effects.ts`.
import type { InlineNode } from '../engine/node.js';
import type { InlineNodes } from '../engine/run-state.js';
import { workspaceNodes } from '../workspaces/nodes.js';
import { approver } from './approver.js';
import { batch } from './batch/node.js';
import { chengosNodes } from './chengos/index.js';
import { delay } from './delay.js';
import { fail } from './fail.js';
import { inspect } from './inspect.js';
import { llm, reactAgent } from './model/nodes.js';
import { set } from './set.js';
import { subflow } from './subflow/node.js';
import { waitForEvent } from './wait-for-event.js';

const nodes: InlineNode[] = [
  subflow,
  batch,
  inspect,
  set,
  fail,
  delay,
  approver,
  waitForEvent,
  llm,
  reactAgent,
  ...workspaceNodes,
  ...chengosNodes,
];

export const inlineNodes: InlineNodes = new Map(nodes.map((node) => [node.type, node]));

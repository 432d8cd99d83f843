// The nodes that run inside the interpreter, and so inside Temporal's sandbox. Effect nodes are listed in `effects.ts`.
import type { InlineNode } from './engine/node.js';
import type { InlineNodes } from './engine/run-state.js';
import { workspaceNodes } from './workspaces/nodes.js';
import { approver } from './waits/approver.js';
import { batch } from './batches/node.js';
import { chengosNodes } from './chengos/nodes/index.js';
import { delay } from './nodes/delay.js';
import { fail } from './nodes/fail.js';
import { inspect } from './nodes/inspect.js';
import { llm, reactAgent } from './nodes/model/nodes.js';
import { set } from './nodes/set.js';
import { subflow } from './nodes/subflow/node.js';
import { waitForEvent } from './waits/wait-for-event.js';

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

import { defineControl } from '../../engine/node.js';
import { agentInput, llmInput, modelOutput } from './contract.js';
import { converse } from './loop.js';

const AGENT_INSTRUCTION =
  'Work on the task step by step, using the tools that you have. When a tool fails, read its error and correct ' +
  'your call. When the task is done, or cannot be done, say so and call no tool.';

/** The loop itself writes no history: each of its calls finds room of its own. */
const shared = { formLike: true, takesTools: true, output: modelOutput, historyEvents: () => 0 };

export const llm = defineControl({
  ...shared,
  type: 'ai/llm',
  description: "Asks a model, runs the task's tools when the model calls them, and gives the answer.",
  input: llmInput,
  run: (input, context) => converse(input, context),
});

export const reactAgent = defineControl({
  ...shared,
  type: 'agent/react_agent',
  description: "Lets a model work through a job with the task's tools, one durable step at a time.",
  input: agentInput,
  run: (input, context) => converse(input, context, AGENT_INSTRUCTION),
});

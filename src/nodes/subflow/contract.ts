import { z } from 'zod';
import { LONGEST_MS } from '../../values/duration.js';
import { LIMITS } from '../../values/limits.js';
import { errorSchema } from '../../engine/views.js';

export const DEFAULT_TIMEOUT_SECONDS = 300;

export const parallelism = z.int().min(1).max(LIMITS.parallelism);

/** Ids that runs can be searched by. The bound keeps them within what Postgres can index. */
export const searchableId = z.string().max(255);

/** The inputs that a batch also has, and hands to each item. Two defaults are only shown: it matters who wrote them. */
export const sharedInputs = {
  timeout_seconds: z
    .number()
    .min(0)
    .max(LONGEST_MS / 1000)
    .optional()
    .meta({
      default: DEFAULT_TIMEOUT_SECONDS,
      description:
        "Cancels the child after this long; 0 for no limit. When not set, the child's own `timeout` applies, and the default spares a child that is built to take long.",
    }),
  max_parallelism: parallelism.optional().meta({
    default: 10,
    description: "How many of the child's tasks run at once. When set, it overrides the child's own.",
  }),
  return_child_context: z.boolean().default(true).describe("Whether to give the child's conversation back."),
  return_node_outputs: z.boolean().default(true).describe("Whether `result.outputs` holds the child's task outputs."),
  child_context_max_bytes: z
    .int()
    .min(14)
    .default(100_000)
    .describe('A larger conversation is cut down to this many bytes of JSON.'),
  call_stack: z.array(z.string()).optional().describe("Workflow ids to treat as callers, above the run's real ones."),
};

export const subflowInput = z.object({
  workflow_path: z.string().describe('The workflow to call: a UUID, a name, or a file relative to the calling file.'),
  async_execution: z.boolean().default(false).describe('Go on once the child has started. It then outlives this run.'),
  input_data: z.unknown().optional().describe("The child's input."),
  child_context: z
    .unknown()
    .optional()
    .describe("A conversation from an earlier call; first choice for the child's `context`."),
  agent_context: z
    .unknown()
    .optional()
    .describe('A conversation from an earlier task; second choice, before `input_data.context`.'),
  conversation_id: searchableId.optional().describe("Marks the child and its descendants. Default: this run's."),
  child_session_id: searchableId.optional().describe('Marks the child alone.'),
  response_path: z.string().optional().describe('Where in `result` to find `response`, such as `output.lines.0`.'),
  context_path: z.string().optional().describe("Where in `result` to find the child's conversation."),
  ...sharedInputs,
});
export type SubflowInput = z.output<typeof subflowInput>;

export const TUNING_INPUTS: (keyof SubflowInput)[] = ['timeout_seconds', 'max_parallelism'];
export const SHAPING_INPUTS: (keyof SubflowInput)[] = [
  'response_path',
  'context_path',
  'return_child_context',
  'return_node_outputs',
  'child_context_max_bytes',
];

const context = z.unknown();

export const subflowOutput = z.object({
  status: z.enum(['completed', 'failed', 'timeout', 'cancelled', 'started']).describe('How the call ended.'),
  run_id: z.string().nullable().describe("The child's run; `null` if it was refused."),
  response: z.unknown().describe("The child's answer."),
  result: z
    .object({ output: z.unknown(), outputs: z.record(z.string(), z.unknown()).optional() })
    .nullable()
    .describe("The child's `output`, and its tasks' `outputs` by id."),
  agent_context: context.describe('The conversation, ending with the answer.'),
  child_context: context.describe('The same, or `null` if the child was given none and made none.'),
  context_truncated: z.boolean().describe('Whether the conversation was cut down.'),
  elapsed_ms: z.int().describe('How long the child ran.'),
  error: z.string().nullable().describe('The root cause in words, with the workflow and task where it happened.'),
  cause: errorSchema.nullable().describe("The child's error, with its chain of causes."),
  summary: z.string().describe('What happened, in a sentence or two.'),
});

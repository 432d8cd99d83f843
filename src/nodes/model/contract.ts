import { z } from 'zod';
import { contextSchema } from '../conversation.js';
import { FINISH_REASONS } from './exchange.js';

const MOST_ITERATIONS = 200;

/** Forms save an object as JSON text. Text that is not JSON stays as it is, for the schema to refuse. */
function fromText(value: unknown): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

const temperature = z.number().min(0).max(2);
const maxTokens = z.int().min(1);
const timeoutSeconds = z.number().positive().max(86_400);
const iterations = z.int().min(1).max(MOST_ITERATIONS).describe('The most model calls.');
const penalty = z.number().min(-2).max(2);

const llmConfig = z.object({
  model: z.string().nullish(),
  temperature: temperature.nullish(),
  max_tokens: maxTokens.nullish(),
  top_p: z.number().min(0).max(1).nullish(),
  frequency_penalty: penalty.nullish(),
  presence_penalty: penalty.nullish(),
  timeout_secs: timeoutSeconds.nullish(),
  json_mode: z.boolean().nullish(),
});

export const llmInput = z.object({
  model: z.string().optional().describe('`openai/NAME` or `anthropic/NAME`. Default: `BRAID_MODEL`.'),
  user_message: z.string().optional().describe('What to ask. It follows the turns of `context`.'),
  instruction_prompt: z.string().optional().describe('The system message.'),
  context: z.unknown().optional().describe('The conversation so far, or text, which is one user turn.'),
  output_schema: z
    .preprocess(fromText, z.record(z.string(), z.unknown()))
    .optional()
    .describe('A JSON Schema that the answer must match. The answer is then also in `object`.'),
  json_mode: z.boolean().optional().describe('Asks for a JSON answer of any shape, which is then also in `object`.'),
  temperature: temperature.optional().describe("From 0 to 2. Default: the provider's."),
  max_tokens: maxTokens.optional().describe('The most tokens in one reply.'),
  timeout_seconds: timeoutSeconds.optional().meta({ default: 600, description: 'The limit for one model call.' }),
  max_iterations: iterations.default(10),
  llm_config: z
    .preprocess(fromText, llmConfig)
    .optional()
    .describe('Settings from `ai/llm_config`, as an object or as JSON text. The other inputs win over them.'),
});
export const agentInput = llmInput.extend({ max_iterations: iterations.default(40) });
export type ModelInput = z.output<typeof llmInput>;

export const modelOutput = z.object({
  response: z.string().describe("The model's last reply."),
  object: z.unknown().describe('The reply as a value, with `output_schema` or `json_mode`; else `null`.'),
  context: contextSchema.describe('The conversation with the question and the answer added, without tool calls.'),
  model: z.string().nullable().describe('The `provider/name` that was asked.'),
  finish_reason: z.enum(FINISH_REASONS).nullable().describe('Why the last reply ended. `length`: it was cut short.'),
  iterations: z.int().describe('How many model calls were answered.'),
  tool_calls: z
    .array(z.object({ name: z.string(), arguments: z.unknown(), error: z.string().nullable() }))
    .describe('Each tool call that was answered, in order.'),
  prompt_tokens: z.int().describe('Input tokens of all calls, cached ones included.'),
  completion_tokens: z.int().describe('Output tokens of all calls, reasoning included.'),
  total_tokens: z.int().describe('The sum of the two.'),
  cost_usd: z.number().nullable().describe("What the model calls cost, without the tools'; `null` if not known."),
});

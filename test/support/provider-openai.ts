// POST /v1/chat/completions, with the fields of OpenAI's API reference and the mistakes for which it answers 400.
import { z } from 'zod';
import type { Said, Tokens } from './provider.js';

const name = z.string().regex(/^[\w-]{1,64}$/);
const content = z.union([z.string(), z.array(z.object({ type: z.literal('text'), text: z.string() }))]);
const toolCall = z.object({
  id: z.string(),
  type: z.literal('function'),
  function: z.object({ name: z.string(), arguments: z.string() }),
});
const objectSchema = z.looseObject({ type: z.literal('object') });

const request = z.strictObject({
  model: z.string(),
  messages: z
    .array(
      z.discriminatedUnion('role', [
        z.object({ role: z.enum(['system', 'developer', 'user']), content }),
        z.object({
          role: z.literal('assistant'),
          content: content.nullish(),
          tool_calls: z.array(toolCall).optional(),
        }),
        z.object({ role: z.literal('tool'), content, tool_call_id: z.string() }),
      ]),
    )
    .min(1),
  tools: z
    .array(
      z.object({
        type: z.literal('function'),
        function: z.object({ name, description: z.string().optional(), parameters: objectSchema }),
      }),
    )
    .min(1)
    .optional(),
  response_format: z
    .discriminatedUnion('type', [
      z.object({ type: z.literal('json_object') }),
      z.object({ type: z.literal('json_schema'), json_schema: z.object({ name, schema: objectSchema }) }),
    ])
    .optional(),
  temperature: z.number().min(0).max(2).optional(),
  top_p: z.number().min(0).max(1).optional(),
  frequency_penalty: z.number().min(-2).max(2).optional(),
  presence_penalty: z.number().min(-2).max(2).optional(),
  max_tokens: z.int().optional(),
  max_completion_tokens: z.int().optional(),
});

const textOf = (given) => (Array.isArray(given) ? given.map((part) => part.text).join('') : (given ?? ''));

function unansweredCall(messages) {
  let open = [];
  for (const message of messages) {
    if (message.role === 'tool' && !open.includes(message.tool_call_id)) return 'A tool message answers no call.';
    if (message.role === 'tool') open = open.filter((id) => id !== message.tool_call_id);
    else if (open.length > 0) break;
    else open = message.tool_calls?.map(({ id }) => id) ?? [];
  }
  return open.length > 0 ? `No tool message answers ${open.join(', ')}.` : undefined;
}

export const openai = {
  keyOf: (headers) => headers.authorization?.replace('Bearer ', ''),
  error: (type, message) => ({ error: { message, type, param: null, code: type } }),

  faultOf(body) {
    const { error } = request.safeParse(body);
    if (error) return z.prettifyError(error);
    if (/^o\d/.test(body.model) && 'max_tokens' in body) return 'This model takes max_completion_tokens.';
    if (body.response_format?.type === 'json_object' && !/json/i.test(JSON.stringify(body.messages))) {
      return 'JSON mode needs the word "json" in the messages.';
    }
    return unansweredCall(body.messages);
  },

  read({ model, messages, tools = [] }) {
    const turns = messages.map((message) => ({ role: message.role, text: textOf(message.content) }));
    return {
      protocol: 'openai',
      model,
      system: textOf(turns.filter(({ role }) => role === 'system')),
      turns: turns.filter(({ role }) => role !== 'system'),
      tools: tools.map((tool) => tool.function),
    };
  },

  reply(model: string, { text = null, calls, end }: Said, tokens: Tokens | null, number: number) {
    const toolCalls = calls?.map(({ name: tool, args = {} }, index) => ({
      id: `call_${number}_${index}`,
      type: 'function',
      function: { name: tool, arguments: typeof args === 'string' ? args : JSON.stringify(args) },
    }));
    const words = end === 'refusal' ? { content: null, refusal: text } : { content: text, refusal: null };
    return {
      id: `chatcmpl-${number}`,
      object: 'chat.completion',
      created: Math.floor(Date.now() / 1000),
      model,
      service_tier: 'default',
      choices: [
        {
          index: 0,
          message: { role: 'assistant', ...words, tool_calls: toolCalls },
          logprobs: null,
          finish_reason: end === 'length' ? 'length' : calls ? 'tool_calls' : 'stop',
        },
      ],
      usage: tokens
        ? {
            prompt_tokens: tokens.input,
            completion_tokens: tokens.output,
            total_tokens: tokens.input + tokens.output,
            prompt_tokens_details: { cached_tokens: tokens.cacheRead ?? 0, audio_tokens: 0 },
            completion_tokens_details: { reasoning_tokens: 0, audio_tokens: 0 },
          }
        : undefined,
    };
  },
};

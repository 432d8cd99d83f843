// From a model task's input to its first question.
import { BraidError } from '../../values/errors.js';
import { plainJson } from '../../values/exact.js';
import { asText, isObject, type Json, type JsonObject } from '../../values/json.js';
import { toContext, withMessage, type Context, type Message } from '../conversation.js';
import type { ModelInput } from './contract.js';
import type { Question, Sampling, ModelMessage } from './exchange.js';

const DEFAULT_TIMEOUT_SECONDS = 600;
const SYSTEM_ROLES = new Set(['system', 'developer']);

export type Opening = Omit<Question, 'tools' | 'budgeted'>;

export function conversationOf({ context, user_message: message }: ModelInput): Context {
  const earlier = toContext(context as Json | undefined);
  return message === undefined ? earlier : withMessage(earlier, 'user', message);
}

function contentOf({ content }: Message): string {
  const partText = (part: Json): string => asText((isObject(part) ? part['text'] : undefined) ?? part);
  return Array.isArray(content) ? content.map(partText).join('\n') : asText(content ?? '');
}

function samplingOf({ temperature, max_tokens: maxTokens, llm_config: config }: ModelInput): Sampling {
  return {
    temperature: temperature ?? config?.temperature ?? undefined,
    maxOutputTokens: maxTokens ?? config?.max_tokens ?? undefined,
    // Saved settings spell out the neutral values, and some models refuse these parameters whatever they hold.
    topP: config?.top_p === 1 ? undefined : (config?.top_p ?? undefined),
    frequencyPenalty: config?.frequency_penalty || undefined,
    presencePenalty: config?.presence_penalty || undefined,
  };
}

/** Said in words too: not every server honours a response format, and OpenAI's JSON mode requires it. */
function formatRule({ schema }: NonNullable<Question['json']>): string {
  const shape = schema ? ` It must match this JSON Schema: ${plainJson(schema)}` : '';
  return `Give your final answer as JSON, with no other text.${shape}`;
}

export function openingOf(input: ModelInput, defaultInstruction: string): Opening {
  const { llm_config: config } = input;
  const schema = input.output_schema as JsonObject | undefined;
  const json = (schema ?? input.json_mode ?? config?.json_mode) ? { schema } : undefined;
  // Anthropic takes system text only at the start.
  const system = [input.instruction_prompt ?? defaultInstruction];
  const turns: ModelMessage[] = [];
  for (const message of conversationOf(input).history) {
    const text = contentOf(message);
    const role = message.role.toLowerCase();
    if (text.trim() === '') continue;
    if (SYSTEM_ROLES.has(role)) system.push(text);
    else turns.push(role === 'assistant' ? { role, parts: [{ type: 'text', text }] } : { role: 'user', text });
  }
  if (turns.length === 0) {
    throw new BraidError('INVALID_INPUT', 'There is nothing to ask. Give "user_message", or a "context" with a turn.');
  }
  if (json) system.push(formatRule(json));
  return {
    model: input.model ?? (config?.model || undefined),
    system: system.filter(Boolean).join('\n\n'),
    turns,
    sampling: samplingOf(input),
    json,
    timeoutMs: Math.ceil((input.timeout_seconds ?? config?.timeout_secs ?? DEFAULT_TIMEOUT_SECONDS) * 1000),
  };
}

// Between Braid's questions and replies and those of the provider libraries.
import type {
  LanguageModelV3CallOptions,
  LanguageModelV3Content,
  LanguageModelV3GenerateResult,
  LanguageModelV3Message,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import type { JsonObject } from '../../../values/json.js';
import type { Part, Question, Reply, ModelMessage } from '../exchange.js';
import { parseArguments } from '../tool-ports.js';

type AssistantPart = Extract<LanguageModelV3Message, { role: 'assistant' }>['content'][number];

const FINISHES = {
  stop: 'stop',
  length: 'length',
  'tool-calls': 'tool_calls',
  'content-filter': 'content_filter',
  error: 'other',
  other: 'other',
} as const;

/** Providers refuse a conversation that holds arguments which are not an object, even the model's own. */
function soundArguments(text: string): JsonObject {
  try {
    return parseArguments(text);
  } catch {
    return {};
  }
}

function assistantPart(part: Part): AssistantPart {
  const providerOptions = part.signed as SharedV3ProviderOptions | undefined;
  if (part.type !== 'call') return { type: part.type, text: part.text, providerOptions };
  const input = soundArguments(part.arguments);
  return { type: 'tool-call', toolCallId: part.id, toolName: part.name, input, providerOptions };
}

function messageOf(message: ModelMessage): LanguageModelV3Message {
  if (message.role === 'user') return { role: 'user', content: [{ type: 'text', text: message.text }] };
  if (message.role === 'assistant') return { role: 'assistant', content: message.parts.map(assistantPart) };
  return {
    role: 'tool',
    content: message.results.map(({ id, name, text, isError }) => ({
      type: 'tool-result',
      toolCallId: id,
      toolName: name,
      output: { type: isError ? 'error-text' : 'text', value: text },
    })),
  };
}

function formatOf({ json }: Question): LanguageModelV3CallOptions['responseFormat'] {
  // Providers hold an answer only to the schema of an object. Any other is asked for in words, and checked afterwards.
  if (!json || (json.schema && json.schema['type'] !== 'object')) return undefined;
  return { type: 'json', schema: json.schema };
}

export function callOptionsOf(question: Question): LanguageModelV3CallOptions {
  const { system, turns, tools, sampling } = question;
  return {
    ...sampling,
    prompt: [...(system ? [{ role: 'system', content: system } as const] : []), ...turns.map(messageOf)],
    tools: tools.map(({ name, description, parameters }) => ({
      type: 'function',
      name,
      description,
      inputSchema: parameters,
    })),
    responseFormat: formatOf(question),
    // OpenAI's strict mode refuses most schemas, such as any with an optional property.
    providerOptions: { openai: { strictJsonSchema: false } },
  };
}

function partsOf(content: LanguageModelV3Content): Part[] {
  const signed = content.providerMetadata as JsonObject | undefined;
  if (content.type === 'tool-call') {
    // The library reads the signature of Gemini's compatible endpoint under one name, and writes it from another.
    const both = signed?.['openai'] ? { google: signed['openai'] } : signed;
    return [{ type: 'call', id: content.toolCallId, name: content.toolName, arguments: content.input, signed: both }];
  }
  if (content.type === 'reasoning') return [{ type: 'reasoning', text: content.text, signed }];
  return content.type === 'text' && content.text.trim() !== '' ? [{ type: 'text', text: content.text, signed }] : [];
}

export function replyOf({ content, finishReason }: LanguageModelV3GenerateResult): Pick<Reply, 'parts' | 'finish'> {
  return { parts: content.flatMap(partsOf), finish: FINISHES[finishReason.unified] };
}

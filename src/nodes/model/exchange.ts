// What the loop and a model call say to each other. Histories hold these shapes, so they are Braid's and no library's.
import type { JsonObject } from '../../values/json.js';

export const MODEL_CALL = 'ai/model_call';

export type ToolCall = { type: 'call'; id: string; name: string; arguments: string };

/** `signed`: what the provider attached to the part, and wants back with it. */
export type Part = ({ type: 'text' | 'reasoning'; text: string } | ToolCall) & { signed?: JsonObject };

export type ToolResult = { text: string; isError: boolean };

export type ModelMessage =
  | { role: 'user'; text: string }
  | { role: 'assistant'; parts: Part[] }
  | { role: 'tool'; results: (ToolResult & Pick<ToolCall, 'id' | 'name'>)[] };

export type ToolOffer = { name: string; description: string; parameters: JsonObject };

export type Sampling = {
  temperature?: number;
  maxOutputTokens?: number;
  topP?: number;
  frequencyPenalty?: number;
  presencePenalty?: number;
};

export type Question = {
  /** Default: the worker's `BRAID_MODEL`. */
  model?: string;
  system: string;
  /** The messages so far. Histories hold this name. */
  turns: ModelMessage[];
  tools: ToolOffer[];
  sampling: Sampling;
  json?: { schema?: JsonObject };
  timeoutMs: number;
  /** A `budget_usd` applies, so a call whose cost cannot be known must not pass. */
  budgeted: boolean;
};

export const FINISH_REASONS = ['stop', 'length', 'tool_calls', 'content_filter', 'other'] as const;

/** `usd` is `null` when the price is not known. */
export type Usage = { inputTokens: number; outputTokens: number; usd: number | null };

export type Reply = { model: string; parts: Part[]; finish: (typeof FINISH_REASONS)[number]; usage: Usage };

export function textOf({ parts }: Reply): string {
  return parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
}

export function callsOf({ parts }: Reply): ToolCall[] {
  return parts.filter((part) => part.type === 'call');
}

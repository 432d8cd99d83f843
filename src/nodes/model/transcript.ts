// What a model task has done so far. It is the task's memo, so a retried run goes on from it.
import type { Json, JsonObject } from '../../values/json.js';
import { withMessage, type Context } from '../conversation.js';
import type { NodeContext, StepMemory } from '../../engine/node.js';
import { callsOf, textOf, type Reply, type ModelMessage, type Usage } from './exchange.js';
import type { Answered } from './tool-call.js';
import { parseArguments } from './tool-ports.js';

/** One reply, and what the model is told in return. */
export type Round = {
  /** From 1. It names the round's steps. */
  number: number;
  reply: Reply;
  /** For the reply's tool calls, in order. */
  answers: Answered[];
  /** Of the tool call that is under way. */
  memory: StepMemory;
  correction?: string;
};

export type Transcript = {
  rounds: Round[];
  /** Of all replies, also those that were dropped from `rounds`. */
  replies: number;
  usage: Usage;
  /** Limits count within one run, or a retry would fail at once where the last run did. */
  run: { id: string; replies: number; corrections: number };
};

/** The transcript to go on from, which the task's record then follows as it changes. */
export function openTranscript(context: NodeContext): Transcript {
  const run = { id: context.run.request.id, replies: 0, corrections: 0 };
  const fresh = { rounds: [], replies: 0, usage: { inputTokens: 0, outputTokens: 0, usd: 0 }, run };
  // A copy, since the memo belongs to the earlier run's record.
  const transcript = context.memo ? (JSON.parse(JSON.stringify(context.memo)) as Transcript) : fresh;
  if (transcript.run.id !== run.id) transcript.run = run;
  context.remember(transcript);
  return transcript;
}

export function addReply(transcript: Transcript, reply: Reply): void {
  const { usage } = transcript;
  usage.inputTokens += reply.usage.inputTokens;
  usage.outputTokens += reply.usage.outputTokens;
  usage.usd = usage.usd === null || reply.usage.usd === null ? null : usage.usd + reply.usage.usd;
  transcript.run.replies++;
  transcript.rounds.push({ number: ++transcript.replies, reply, answers: [], memory: {} });
}

export function messagesOf({ reply, answers, correction }: Round): ModelMessage[] {
  // Providers refuse a message with nothing in it.
  const said: ModelMessage[] = reply.parts.length > 0 ? [{ role: 'assistant', parts: reply.parts }] : [];
  if (correction !== undefined) return [...said, { role: 'user', text: correction }];
  const results = callsOf(reply).map(({ id, name }, index) => {
    const { text, isError } = answers[index] as Answered;
    return { id, name, text, isError };
  });
  return [...said, { role: 'tool', results }];
}

function argumentsOf(text: string): Json {
  try {
    return parseArguments(text);
  } catch {
    return text;
  }
}

/** The task's outputs. `answer` is absent when the task fails. */
export function outputsOf(
  { rounds, replies, usage }: Transcript,
  asked: Context,
  answer?: { object: Json },
): JsonObject {
  const last = rounds.at(-1)?.reply;
  const response = last ? textOf(last) : '';
  const toolCalls = rounds.flatMap(({ reply, answers }) =>
    callsOf(reply)
      .slice(0, answers.length)
      .map((call, index) => ({
        name: call.name,
        arguments: argumentsOf(call.arguments),
        error: answers[index]?.error ?? null,
      })),
  );
  return {
    response,
    object: answer?.object ?? null,
    context: answer ? withMessage(asked, 'assistant', response) : asked,
    model: last?.model ?? null,
    finish_reason: last?.finish ?? null,
    iterations: replies,
    tool_calls: toolCalls,
    prompt_tokens: usage.inputTokens,
    completion_tokens: usage.outputTokens,
    total_tokens: usage.inputTokens + usage.outputTokens,
    cost_usd: usage.usd,
  };
}

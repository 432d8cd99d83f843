import { z } from 'zod';
import { parsedIfJson } from '../importer/json-in-text.js';
import { BraidError } from '../../values/errors.js';
import { asText, isObject, own, type Json } from '../../values/json.js';
import { contextSchema, isContext, toContext, withMessage, type Context } from '../../nodes/conversation.js';
import { definePure } from '../../engine/node.js';
import { anyValue } from './ports.js';

const CONTENT_TYPES: Json[] = ['text', 'image', 'file', 'mixed'];
const passedOn = z.string().optional().describe("Handed on; the run's input wins.");
const passed = z.string().nullable().describe('As it was given.');

function lastTurn({ history }: Context, role: string): string | undefined {
  const last = history.findLast((message) => message.role === role);
  return last && asText(last['content'] ?? '');
}

/** A chat client may wrap the text in one or more typed parts. Any other JSON is the message itself. */
function textOf(raw: Json): string {
  const parts = [parsedIfJson(raw)].flat();
  const typed = parts.filter(isObject).filter((part) => CONTENT_TYPES.includes(part['content_type'] ?? null));
  if (typed.length === 0 || typed.length < parts.length) return asText(raw);
  if (typed.some(({ images, files }) => [images ?? [], files ?? []].flat().length > 0)) {
    throw new BraidError('INVALID_INPUT', 'The message has images or files, and chat/input takes only text.');
  }
  return typed.map(({ text }) => asText(text ?? '')).join('\n');
}

export const chatInput = definePure({
  type: 'chat/input',
  description: "Takes the user's message from the run's input, and adds it to the conversation.",
  formLike: true,
  input: z.object({
    message: anyValue("The message, in place of the run's."),
    raw_input: anyValue('The message for a run that has neither `raw_input` nor a conversation.'),
    context: anyValue('The conversation so far, for a run that has none.'),
    history: anyValue('The same, as a list of turns.'),
    node_id: z.string().optional().describe("A key of the run's input that is meant for this task, as its id is."),
    conversation_id: passedOn,
    workspace_id: passedOn,
    document_id: passedOn,
    model_override: passedOn,
  }),
  output: z.object({
    user_message: z.string().describe('The message as text.'),
    user_message_rich: z
      .object({ content_type: z.string(), text: z.string() })
      .describe('The message as a typed part.'),
    context: contextSchema.describe('The conversation, ending with the message.'),
    agent_context: contextSchema.describe('The same.'),
    conversation_id: passed,
    workspace_id: passed,
    document_id: passed,
    model_override: passed,
  }),
  run(input, { run: { inputs, request }, taskId }) {
    const sources = [own(inputs, input.node_id ?? taskId), own(inputs, taskId), inputs].filter(isObject);
    const fromRun = (name: string): Json | undefined =>
      sources.map((source) => source[name] ?? '').find((value) => value !== '');
    const history = fromRun('history') ?? input.history;
    const given = fromRun('context') ?? input.context ?? (Array.isArray(history) ? { history } : undefined);
    let context = toContext(parsedIfJson(given ?? null));

    const sent = input.message ?? fromRun('raw_input') ?? fromRun('value');
    // A child that is handed a conversation answers its last message, not the text that was saved for trying it out.
    let text = sent === undefined ? lastTurn(context, 'user') : undefined;
    if (text === undefined) {
      const raw = sent ?? input.raw_input;
      if (raw === undefined) throw new BraidError('INVALID_INPUT', 'There is no message. Give the run a "raw_input".');
      text = textOf(raw);
      context = withMessage(context, 'user', text);
    }
    const passOn = (name: string, saved: string | undefined): string | null =>
      asText(fromRun(name) ?? saved ?? '') || null;
    return {
      user_message: text,
      user_message_rich: { content_type: 'text', text },
      context: context as z.output<typeof contextSchema>,
      agent_context: context as z.output<typeof contextSchema>,
      conversation_id: passOn('conversation_id', input.conversation_id ?? request.conversationId),
      workspace_id: passOn('workspace_id', input.workspace_id),
      document_id: passOn('document_id', input.document_id),
      model_override: passOn('model_override', input.model_override),
    };
  },
});

export const chatOutput = definePure({
  type: 'chat/output',
  description: 'Gives the answer in a conversation, or any other value, as the reply.',
  input: z.object({ context: anyValue('A conversation, or the reply itself.') }),
  output: z.object({
    reply: z.string().describe("The assistant's last turn, else the last turn, else the value as text."),
    message_count: z.int().describe('The number of turns.'),
    context: z.unknown().describe('The conversation, or `null` if the value was not one.'),
  }),
  run({ context }) {
    if (!isContext(context)) return { reply: asText(context ?? ''), message_count: 1, context: null };
    const reply = lastTurn(context, 'assistant') ?? asText(context.history.at(-1)?.['content'] ?? '');
    return { reply, message_count: context.history.length, context };
  },
});

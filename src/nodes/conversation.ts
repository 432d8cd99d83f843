import { z } from 'zod';
import { plainJson } from '../values/exact.js';
import { asText, isObject, type Json, type JsonObject } from '../values/json.js';

export type Message = JsonObject & { role: string };

/** A conversation, oldest message first. Keys that Braid does not know are kept. */
export type Context = JsonObject & { history: Message[] };

/** The schema of a context in a node's outputs. Inputs take any value and go through `toContext`. */
export const contextSchema = z.looseObject({
  history: z.array(z.looseObject({ role: z.string(), content: z.unknown() })),
});

export function isContext(value: Json | undefined): value is Context {
  if (!isObject(value) || !Array.isArray(value['history'])) return false;
  return value['history'].every((message) => isObject(message) && typeof message['role'] === 'string');
}

/** Text becomes one user message, and an object with no messages gets an empty history. */
export function toContext(value: Json | undefined): Context {
  if (isContext(value)) return value;
  if (isObject(value)) return { ...value, history: [] };
  return {
    history: value === undefined || value === null || value === '' ? [] : [{ role: 'user', content: asText(value) }],
  };
}

export function withMessage(context: Context, role: string, content: string): Context {
  return { ...context, history: [...context.history, { role, content }] };
}

const encoder = new TextEncoder();

function bytesOf(value: Json): number {
  return encoder.encode(plainJson(value)).length;
}

/** Cuts a message to take at most `room` bytes in a list. Returns `undefined` if none of its text fits. */
function shortened(message: Message, room: number): Message | undefined {
  const text = asText(message['content'] ?? '');
  const cutAt = (length: number): Message => ({
    role: message.role,
    content: `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}…`,
  });
  let fits = 0;
  for (let over = Math.min(text.length, room) + 1; over - fits > 1;) {
    const middle = (fits + over) >> 1;
    if (bytesOf(cutAt(middle)) + 1 <= room) fits = middle;
    else over = middle;
  }
  return fits > 0 ? cutAt(fits) : undefined;
}

/** Shrinks a context to `maxBytes` of JSON. System messages and the newest messages stay; a note counts the rest. */
export function fitContext(context: Context, maxBytes: number): { context: Context; truncated: boolean } {
  if (bytesOf(context) <= maxBytes) return { context, truncated: false };
  const { history } = context;
  const note = (dropped: number): Message => ({
    role: 'system',
    content: `[${dropped} of ${history.length} messages were dropped or cut to fit the size limit.]`,
  });

  // Keys other than `history` may take at most half of the room. Those that do not fit are dropped.
  const rest = Object.entries(context).filter(([key]) => key !== 'history');
  let spare = maxBytes / 2 - bytesOf({ history: [] });
  const frame = Object.fromEntries(rest.filter((entry) => bytesOf(entry) <= spare && (spare -= bytesOf(entry)) >= 0));
  const noteBytes = bytesOf(note(history.length)) + 1;
  let room = maxBytes - bytesOf({ ...frame, history: [] }) - noteBytes;
  if (room < 0) return { context: { ...frame, history: [] }, truncated: true };

  const kept = new Map<number, Message>();
  const keep = (index: number, mayTake: number): boolean => {
    const message = history[index] as Message;
    const fitting = bytesOf(message) + 1 <= room ? message : shortened(message, Math.floor(mayTake));
    if (fitting) {
      kept.set(index, fitting);
      room -= bytesOf(fitting) + 1;
    }
    return fitting === message;
  };
  history.forEach((message, index) => message.role === 'system' && keep(index, room / 2));
  let oldest = history.length;
  for (let index = history.length - 1; index >= 0; index--) {
    if (history[index]?.role === 'system') continue;
    const isWhole = keep(index, oldest === history.length ? room : 0);
    if (kept.has(index)) oldest = index;
    if (!isWhole) break;
  }

  const inOrder = [...kept].sort(([a], [b]) => a - b);
  const whole = inOrder.filter(([index, message]) => message === history[index]).length;
  const part = (isOlder: boolean): Message[] =>
    inOrder.filter(([index]) => index < oldest === isOlder).map(([, message]) => message);
  return {
    context: { ...frame, history: [...part(true), note(history.length - whole), ...part(false)] },
    truncated: true,
  };
}

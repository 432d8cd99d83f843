import { BraidError } from '../values/errors.js';
import type { SecretSlot } from '../expressions/render.js';
import { isObject, own, type Json } from '../values/json.js';
import { secretPattern } from './forms.js';

const PREFIX = 'BRAID_SECRET_';
const KEYS = new Set(['BRAID_API_KEY', 'OPENAI_API_KEY', 'ANTHROPIC_API_KEY', 'TEMPORAL_API_KEY']);
const MASK = '***';
/** A shorter secret is masked only in calls that use it. Elsewhere it would match by chance and spoil data. */
const ALWAYS_MASKED_LENGTH = 8;
const SHORTEST_FRAGMENT = 4;

interface Masking {
  secrets: string[];
  pattern: RegExp;
}

function withText(value: Json | undefined, path: SecretSlot['path'], text: string): Json {
  const [key, ...rest] = path;
  if (key === undefined) return text;
  if (Array.isArray(value)) return value.with(Number(key), withText(value[Number(key)], rest, text));
  const object = isObject(value) ? value : {};
  return { ...object, [key]: withText(own(object, String(key)), rest, text) };
}

/** Libraries quote the start of a value in their errors, and mark the cut with dots. */
function maskCutSecrets(message: string, secrets: string[]): string {
  const maskEnd = (piece: string, secret: string): string => {
    for (let length = Math.min(secret.length, piece.length); length >= SHORTEST_FRAGMENT; length--) {
      if (piece.endsWith(secret.slice(0, length))) return piece.slice(0, -length) + MASK;
    }
    return piece;
  };
  const pieces = message.split(/(["']?(?:…|\.{3}))/);
  return pieces.map((piece, index) => (index < pieces.length - 1 ? secrets.reduce(maskEnd, piece) : piece)).join('');
}

/** Returns the same object if nothing is masked, so that a large value with no secrets is not copied. */
function masked(value: unknown, masking: Masking, isError: boolean, isMessage = isError): unknown {
  if (typeof value === 'string' || typeof value === 'number') {
    const text = String(value);
    const whole = text.replace(masking.pattern, MASK);
    const hidden = isMessage ? maskCutSecrets(whole, masking.secrets) : whole;
    return hidden === text ? value : hidden;
  }
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    const items = value.map((item) => masked(item, masking, isError, false));
    return items.some((item, index) => item !== value[index]) ? items : value;
  }
  let changed = false;
  const entries = Object.entries(value).map(([key, part]) => {
    const entry = [
      key.replace(masking.pattern, MASK),
      masked(part, masking, isError, isError && key === 'message'),
    ] as const;
    changed ||= entry[0] !== key || entry[1] !== part;
    return entry;
  });
  return changed ? Object.fromEntries(entries) : value;
}

/** A worker's secrets: put into an effect's input at the last moment, and taken out of whatever comes back. */
export class Secrets {
  private readonly values = new Map<string, string>();
  private readonly alwaysMasked: string[] = [];
  /** Cached maskings, keyed by the short secrets that a call uses. */
  private readonly maskings = new Map<string, Masking>();

  constructor(env: Record<string, string | undefined>) {
    for (const [variable, value] of Object.entries(env)) {
      if (!value?.trim() || !(variable.startsWith(PREFIX) || KEYS.has(variable))) continue;
      if (variable.startsWith(PREFIX)) this.values.set(variable.slice(PREFIX.length), value);
      if (value.trim().length >= ALWAYS_MASKED_LENGTH) this.alwaysMasked.push(value.trim());
    }
  }

  fill(input: Json, slots: SecretSlot[]): Json {
    return slots.reduce((filled, { path, parts }) => {
      const text = parts.map((part) => (typeof part === 'string' ? part : this.required(part.secret))).join('');
      return withText(filled, path, text);
    }, input);
  }

  /** For errors and logs. It also masks a secret's start where a message was cut, which in data would be chance. */
  maskError<Value>(value: Value, slots: SecretSlot[]): Value {
    return this.mask(value, slots, true);
  }

  /** Mask a text before cutting it short, never after. */
  mask<Value>(value: Value, slots: SecretSlot[], isError = false): Value {
    if (slots.length === 0 && this.alwaysMasked.length === 0) return value;
    const masking = this.maskingFor(slots);
    return masking.secrets.length === 0 ? value : (masked(value, masking, isError) as Value);
  }

  private required(name: string): string {
    const value = this.values.get(name);
    if (value !== undefined) return value;
    // The next attempt may go to a worker that has the secret.
    throw new BraidError('SECRET_NOT_SET', `The secret ${name} is not set. Start the worker with ${PREFIX}${name}.`, {
      kind: 'unavailable',
    });
  }

  private maskingFor(slots: SecretSlot[]): Masking {
    const short = slots
      .flatMap(({ parts }) =>
        parts.map((part) => (typeof part === 'string' ? '' : this.values.get(part.secret)?.trim())),
      )
      .filter((value): value is string => !!value && value.length < ALWAYS_MASKED_LENGTH);
    const key = [...new Set(short)].join('\0');
    let masking = this.maskings.get(key);
    if (!masking) {
      const secrets = [...this.alwaysMasked, ...short];
      this.maskings.set(key, (masking = { secrets, pattern: secretPattern(secrets) }));
    }
    return masking;
  }
}

// JSON and XML, which are read whole.
import { SaxesParser } from 'saxes';
import { messageOf } from '../values/errors.js';
import { parseJson } from '../values/json-text.js';
import type { Json } from '../values/json.js';
import { limitError, LIMITS, valueTooLarge } from '../values/limits.js';
import { unreadable } from './row.js';
import { lineBreaksIn } from './text.js';

async function* withinLimit(pieces: AsyncIterable<string>): AsyncGenerator<string> {
  let length = 0;
  for await (const piece of pieces) {
    if ((length += piece.length) > LIMITS.valueBytes) throw valueTooLarge('The document');
    yield piece;
  }
}

export async function readJson(pieces: AsyncIterable<string>): Promise<Json> {
  let text = '';
  for await (const piece of withinLimit(pieces)) text += piece;
  try {
    return parseJson(text);
  } catch (error) {
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    const place = position === undefined ? 'The text' : `Line ${lineBreaksIn(text.slice(0, Number(position))) + 1}`;
    throw unreadable(`${place} cannot be read as JSON: ${messageOf(error)}`);
  }
}

interface Element {
  /** Attributes and child elements, by their keys. */
  parts: Map<string, Json[]>;
  text: string;
}

function valueOf({ parts, text }: Element): Json {
  if (parts.size === 0) return text;
  const entries = [...parts].map(([key, values]) => [key, values.length === 1 ? values[0] : values]);
  return Object.fromEntries(text.trim() === '' ? entries : [...entries, ['#text', text]]) as Json;
}

/** An element is its text, or else an object of its children, its `@attributes` and its `#text`. No DTD is read. */
export async function readXml(pieces: AsyncIterable<string>): Promise<Json> {
  const root: Element = { parts: new Map(), text: '' };
  const open = [root];
  const parser = new SaxesParser();
  const addText = (text: string): void => void ((open.at(-1) as Element).text += text);
  parser.on('text', addText);
  parser.on('cdata', addText);
  parser.on('opentag', ({ attributes }) => {
    const parts = new Map(Object.entries(attributes).map(([name, value]): [string, Json[]] => [`@${name}`, [value]]));
    if (open.push({ parts, text: '' }) > LIMITS.valueNesting)
      throw limitError(`Line ${parser.line} is nested deeper than the limit, ${LIMITS.valueNesting} levels.`);
  });
  parser.on('closetag', ({ name }) => {
    const value = valueOf(open.pop() as Element);
    const { parts } = open.at(-1) as Element;
    if (!parts.get(name)?.push(value)) parts.set(name, [value]);
  });
  parser.on('error', ({ message }) => {
    throw unreadable(`Line ${parser.line} cannot be read as XML: ${message.replace(/^[\d:]+ /, '')}`);
  });
  for await (const piece of withinLimit(pieces)) parser.write(piece);
  parser.close();
  return valueOf(root);
}

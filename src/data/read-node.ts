import { z } from 'zod';
import { defineNode, NodeError, type EffectNode } from '../engine/effect.js';
import { fileSchema } from '../files/value.js';
import { BraidError } from '../values/errors.js';
import { valueAt, type Json } from '../values/json.js';
import { checkedSize, inMib, limitError, LIMITS } from '../values/limits.js';
import { columnsOf, type Column } from './columns.js';
import { readJson, readXml } from './documents.js';
import { rowShaper } from './json-lines.js';
import { FORMATS, readingInputs, type ReadingOptions } from './options.js';
import { fileSource, openText, rowsOf } from './reader.js';
import { quoted, type Row } from './row.js';

const FAILURES_LISTED = 100;
const TOO_MANY_ROWS = `The rows are over the limit for one value, ${inMib(LIMITS.valueBytes)}. Give the file to a batch as its "items".`;

const cellType = z.enum(['string', 'number', 'integer', 'boolean', 'object', 'array']);

type Placed = Omit<Row, 'line'> & { line: number | null };

/** Fails if any row does, with the other rows in its output. */
async function gather(groups: AsyncIterable<Placed[]> | Placed[][]): Promise<{ rows: Json[]; failures: [] }> {
  const rows: Json[] = [];
  const failures: { line: number | null; error: string; row: Json }[] = [];
  let [size, failed] = [0, 0];
  for await (const group of groups)
    for (const { line, value, problem } of group) {
      if (problem && ++failed > FAILURES_LISTED) continue;
      if ((size += checkedSize(value, 'A row') + 1) > LIMITS.valueBytes) throw limitError(TOO_MANY_ROWS);
      if (problem) failures.push({ line, error: problem, row: value });
      else rows.push(value);
    }
  if (failed === 0) return { rows, failures: [] };
  const message = `${failed} of ${rows.length + failed} rows cannot be read. ${failures[0]?.error}`;
  throw new NodeError('INVALID_ROW', message, { output: { rows, failures } });
}

/** XML cannot tell a list of one from a single element, so a single value counts as one row. */
function rowsAt(found: Json, options: ReadingOptions, columns: Column[]): Placed[] {
  const shape = rowShaper(options, columns);
  return (Array.isArray(found) ? found : [found]).map((row, index) => {
    const { value, problem } = shape(row);
    return { line: null, value, problem: problem && `Row ${index + 1}, ${problem}` };
  });
}

/** The list is empty if its XML parent has no children, or only attributes. */
function listAt(document: Json, path: string, isXml: boolean): Json {
  const found = valueAt(document, path);
  if (found !== undefined) return found ?? [];
  const parent = isXml ? valueAt(document, path.replace(/\.[^.]*$/, '')) : undefined;
  const isBare =
    typeof parent === 'string' ? !parent.trim() : parent && Object.keys(parent).every((key) => key.startsWith('@'));
  if (isBare) return [];
  throw new BraidError('INVALID_INPUT', `The document has nothing at the path ${quoted(path)}.`);
}

export const dataRead: EffectNode = defineNode({
  type: 'data/read',
  description: 'Reads the rows of a CSV, JSON Lines, JSON or XML file or text.',
  masks: 'carried',
  input: z.strictObject({
    from: z.union([z.string(), fileSchema], 'This must be a file or a text.').describe('A file, or the text itself.'),
    format: z.enum(FORMATS).optional().describe("Default: what the file's name, type or first character shows."),
    columns: z
      .record(z.string(), z.union([cellType, z.strictObject({ type: cellType, optional: z.boolean().optional() })]))
      .default({})
      .describe('The type of each column that matters, by name: `number`, or `{ type: number, optional: true }`.'),
    path: z.string().optional().describe('Where the rows of a JSON or XML document are, such as `orders.order`.'),
    ...readingInputs,
  }),
  output: z.object({
    rows: z.array(z.unknown()).optional().describe('The rows that were read, in order.'),
    value: z.unknown().optional().describe('In place of `rows`: a document that is no list, when there is no `path`.'),
    failures: z
      .array(z.object({ line: z.int().nullable(), error: z.string(), row: z.unknown() }))
      .describe('The first 100 rows that could not be read.'),
  }),
  async run({ from, columns: declared, path, ...options }, context) {
    const schemas = Object.entries(declared).map(([name, column]) => {
      const { type, optional = false } = typeof column === 'string' ? { type: column } : column;
      return [name, { type, ...(optional && { default: null }) }] as const;
    });
    const columns = columnsOf(Object.fromEntries(schemas));
    const text = await (typeof from === 'string'
      ? openText({ name: '', type: '', open: () => [Buffer.from(from)] }, { ...options, encoding: 'utf-8' })
      : openText(fileSource(context.files, from), options));
    if (text.format === 'csv' || text.format === 'jsonl') return gather(rowsOf(text, options, columns));

    const isXml = text.format === 'xml';
    const document = await (isXml ? readXml : readJson)(text.pieces);
    if (path === undefined && !Array.isArray(document)) return { value: document, failures: [] };
    return gather([rowsAt(path === undefined ? document : listAt(document, path, isXml), options, columns)]);
  },
});

// Runs in Temporal's sandbox, since a batch takes these inputs too.
import { z } from 'zod';

export const FORMATS = ['csv', 'jsonl', 'json', 'xml'] as const;
export type Format = (typeof FORMATS)[number];

export const delimiterSchema = z.string().regex(/^[^"\r\n]$/, 'A delimiter is one character, such as ";" or "\\t".');

/** What a file cannot always say for itself. */
export const readingInputs = {
  encoding: z
    .string()
    .optional()
    .describe("The file's encoding, such as `windows-1252`. Default: the one that the file declares, or else UTF-8."),
  delimiter: delimiterSchema
    .optional()
    .describe("A CSV's delimiter. Default: the comma, `;`, tab or `|` that it uses."),
  decimal: z.enum(['.', ',']).optional().describe('The decimal mark, which settles a number such as `1,234`.'),
  header_line: z.int().min(1).optional().describe("The line of a CSV's header. Default: the first below any title."),
};

export type ReadingOptions = z.output<z.ZodObject<typeof readingInputs>> & { format?: Format };

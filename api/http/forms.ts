import { getMultipartBoundary, parseMultipart } from '@remix-run/multipart-parser';
import { parse as parseDisposition } from 'content-disposition';
import { BraidError } from '../../src/values/errors.js';
import type { Json, JsonObject } from '../../src/values/json.js';
import { charsetOf } from '../../src/values/text.js';
import { invalidBody, requiredText } from './text.js';

/** The route's limit on the body is the only one. */
const NO_LIMITS = { maxFileSize: Infinity, maxTotalSize: Infinity, maxParts: Infinity };

/** A name that is repeated gives a list. */
function grouped(fields: [name: string, value: Json][]): JsonObject {
  const groups = new Map<string, [Json, ...Json[]]>();
  for (const [name, value] of fields) if (!groups.get(name)?.push(value)) groups.set(name, [value]);
  return Object.fromEntries(Array.from(groups, ([name, values]) => [name, values.length > 1 ? values : values[0]]));
}

/** Node's own parsers of forms know only UTF-8, and replace the bytes that are not. */
export function formOf(bytes: Buffer, charset: string | undefined): JsonObject {
  const unescaped = (escaped: string, what: string): string => {
    if (/^[\w.-]*$/.test(escaped)) return escaped;
    const raw = escaped.replace(/\+|%([\da-f]{2})/gi, (_match, hex?: string) =>
      hex ? String.fromCharCode(parseInt(hex, 16)) : ' ',
    );
    return requiredText(Buffer.from(raw, 'latin1'), charset, what);
  };
  return grouped(
    Array.from(bytes.toString('latin1').matchAll(/(?=[^&])([^&=]*)=?([^&]*)/g), ([, key = '', value = '']) => {
      const name = unescaped(key, "A field's name");
      return [name, unescaped(value, `The field "${name}"`)];
    }),
  );
}

export function multipartOf(bytes: Buffer, type: string): JsonObject {
  const malformed = invalidBody('The body is not the multipart form that its content type names.');
  const boundary = getMultipartBoundary(type);
  if (!boundary) throw malformed;
  try {
    return grouped(
      Array.from(parseMultipart(bytes, { boundary, ...NO_LIMITS }), ({ headers, content }) => {
        const { name, filename } = parseDisposition(headers['content-disposition'] ?? '', {
          multipart: true,
        }).parameters;
        if (name === undefined) throw malformed;
        const [partType = 'text/plain', part] = [headers['content-type'], Buffer.concat(content)];
        const data = headers['content-transfer-encoding'] === 'base64' ? Buffer.from(part.toString(), 'base64') : part;
        if (filename !== undefined)
          return [name, { filename, type: partType.toLowerCase(), base64: data.toString('base64') }];
        return [name, requiredText(data, charsetOf(partType) ?? charsetOf(type), `The field "${name}"`)];
      }),
    );
  } catch (error) {
    if (error instanceof BraidError) throw error;
    // The parser decodes a part's headers strictly.
    throw error instanceof TypeError ? invalidBody('The name of a field or a file is not UTF-8 text.') : malformed;
  }
}

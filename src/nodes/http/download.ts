import { parse as parseDisposition } from 'content-disposition';
import { unescape } from 'node:querystring';
import type { EffectContext } from '../../engine/effect.js';
import { decompressing } from '../../values/compression.js';
import type { FileValue } from '../../values/file.js';
import { badResponse } from './body.js';
import type { Call, Response } from './call.js';
import { headerText } from './headers.js';

const LONGEST_FIELD = 255;

/** The URL as the task wrote it, and the one that answered. */
type Urls = [given: string, last: URL];

function nameOf({ headers }: Response, [given, url]: Urls, { holdsSecret }: EffectContext): string {
  const disposition = headerText(headers['content-disposition'] ?? '');
  const offered = parseDisposition(disposition).parameters['filename'];
  const name =
    (offered || unescape(url.pathname))
      .replace(/\p{Cc}/gu, '')
      .split(/[/\\]/)
      .at(-1) ?? '';
  // The name is only a piece of its source, and masking would not find a piece of a secret.
  const mayHoldSecret = (offered ? [disposition, offered] : [given, url.href]).some(holdsSecret);
  if (mayHoldSecret || name.length > LONGEST_FIELD) return `download${/\.[a-z\d]{1,5}$/i.exec(name)?.[0] ?? ''}`;
  return /^\.*$/.test(name) ? 'download' : name;
}

function typeOf({ headers }: Response, { holdsSecret }: EffectContext): string {
  const type = headers['content-type'] ?? '';
  const isUsable = /^[ -~]+$/.test(type) && type.length <= LONGEST_FIELD && !holdsSecret(type);
  return isUsable ? type : 'application/octet-stream';
}

/** Saves a response whose body is still coming. */
export function saveDownload(
  call: Call,
  response: Response,
  stream: AsyncIterable<Uint8Array>,
  urls: Urls,
  context: EffectContext,
): Promise<FileValue> {
  const bytes = decompressing(stream, response.headers['content-encoding'] ?? '', badResponse);
  const about = { name: nameOf(response, urls, context), type: typeOf(response, context) };
  return context.files.save(call.paced(bytes), about);
}

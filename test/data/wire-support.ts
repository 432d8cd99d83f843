import { onTestFinished } from 'vitest';
import { httpNode } from '../../src/nodes/http/node.js';
import { runEffect } from '../nodes/run-effect.js';
import { startServer, type Handler } from '../support/http-server.js';

const http = httpNode(['127.0.0.1']);

export const latin1 = (text: string) => Buffer.from(text, 'latin1');
export const utf16 = (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le');
export const typed = (type: string) => ({ 'content-type': type });

/** A server, and a way to call it with `tools/http` alone. */
export async function serve(handler?: Handler, context = {}) {
  const server = await startServer(handler);
  onTestFinished(() => server.close());
  const call = (input = {}, signal?: AbortSignal) => runEffect(http, { url: server.url, ...input }, signal, context);
  return { ...server, call };
}

/** A multipart request's fields, as Node's own parser reads them. */
export async function fieldsIn({ bytes, headers }) {
  const form = await new Response(bytes, { headers: typed(headers['content-type']) }).formData();
  const read = async (part) =>
    typeof part === 'string'
      ? part
      : { name: part.name, type: part.type, bytes: Buffer.from(await part.arrayBuffer()) };
  return Promise.all(Array.from(form, async ([name, part]) => [name, await read(part)]));
}

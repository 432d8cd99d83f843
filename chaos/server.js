import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';

/** A promise that is opened by hand. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

/** A loopback server. `answer` takes `{ path, headers, text, body }` and resolves to `{ status, headers, body }`. */
export async function serveJson(answer) {
  async function serve(request, response) {
    const text = await readText(request);
    const received = { path: request.url, headers: request.headers, text, body: text ? JSON.parse(text) : {} };
    const { status = 200, headers, body = {} } = await answer(received);
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  }
  const server = createServer((request, response) => void serve(request, response).catch(() => response.destroy()));
  server.keepAliveTimeout = 3_600_000;
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}

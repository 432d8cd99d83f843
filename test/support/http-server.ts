import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type OutgoingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

export interface Received {
  method: string;
  /** With the query. */
  path: string;
  headers: IncomingHttpHeaders;
  /** Parsed if it was sent as JSON, else its text. */
  body: unknown;
  /** The body as it was sent. */
  text: string;
  bytes: Buffer;
  at: number;
  /** The caller hung up before the answer. */
  aborted: boolean;
}

export interface Answer {
  status?: number;
  headers?: OutgoingHttpHeaders;
  /** Text and bytes are sent as they are, anything else as JSON. */
  body?: unknown;
}

/** A handler that streams or hangs up uses `response` itself, and returns nothing. */
export type Handler = (request: Received, response: ServerResponse) => Answer | void | Promise<Answer | void>;

export interface TestServer {
  url: string;
  /** `host:port`, as `allowHosts` takes it. */
  host: string;
  requests: Received[];
  inFlight: number;
  mostInFlight: number;
  close(): Promise<void>;
}

function bodyOf(sent: string, type = ''): unknown {
  try {
    return type.includes('json') ? JSON.parse(sent) : sent;
  } catch {
    return sent;
  }
}

function send(response: ServerResponse, { status = 200, headers, body = '' }: Answer): void {
  const raw = typeof body === 'string' || body instanceof Uint8Array;
  response.setHeader('content-type', raw ? 'text/plain' : 'application/json');
  response.writeHead(status, headers).end(raw ? body : JSON.stringify(body));
}

/** A real HTTP server on loopback that records what it receives. */
export async function startServer(handler: Handler = () => ({ body: {} })): Promise<TestServer> {
  const server = createServer((request, response) => {
    const serve = async () => {
      const { method = '', url: path = '', headers } = request;
      const bytes = await buffer(request);
      const sent = bytes.toString();
      const body = bodyOf(sent, headers['content-type']);
      const received = { method, path, headers, body, text: sent, bytes, at: Date.now(), aborted: false };
      state.requests.push(received);
      state.mostInFlight = Math.max(state.mostInFlight, ++state.inFlight);
      response.once('close', () => {
        state.inFlight--;
        received.aborted = !response.writableEnded;
      });
      const answer = await handler(received, response);
      if (!response.headersSent && !response.destroyed) send(response, answer ?? {});
    };
    serve().catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else send(response, { status: 500, body: String(error) });
    });
  });
  server.keepAliveTimeout = 120_000;
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const state: TestServer = {
    url: `http://${host}`,
    host,
    requests: [],
    inFlight: 0,
    mostInFlight: 0,
    close: async () => {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
  return state;
}

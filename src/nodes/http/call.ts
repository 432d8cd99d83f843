import type { Dispatcher } from 'undici';
import { LIMITS, valueTooLarge } from '../../values/limits.js';
import { NodeError, type EffectContext } from '../../engine/effect.js';
import type { Request } from './request.js';

/** Most calls are over by then, and never pay for an abort signal. */
const WATCH_SIGNAL_AFTER_MS = 100;

type Headers = Record<string, string | string[] | undefined>;

export interface Response {
  status: number;
  headers: Record<string, string>;
  bytes: Buffer;
}

function asTextHeaders(headers: Headers): Record<string, string> {
  for (const [name, value] of Object.entries(headers)) if (Array.isArray(value)) headers[name] = value.join(', ');
  return headers as Record<string, string>;
}

/** One attempt: a request and its redirects, one after another, under one timeout. */
export class Call implements Dispatcher.DispatchHandler {
  /** The latest request has been given to a connected socket. */
  sent = false;
  private timer: NodeJS.Timeout;
  private unwatch?: () => void;
  private stopped?: Error;
  private controller?: Dispatcher.DispatchController;
  private waiter?: { resolve(response: Response): void; reject(error: Error): void };
  private status = 0;
  private headers: Headers = {};
  private chunks: Buffer[] = [];
  private size = 0;

  constructor(
    private readonly agent: Dispatcher,
    context: EffectContext,
    timeoutSeconds: number,
  ) {
    const ms = timeoutSeconds * 1000;
    this.timer = setTimeout(
      () => {
        const late = (): void =>
          this.stop(new NodeError('HTTP_TIMEOUT', `No full answer came in ${timeoutSeconds} s.`, { transient: true }));
        this.timer = setTimeout(late, Math.max(0, ms - WATCH_SIGNAL_AFTER_MS));
        this.watch(context.signal);
      },
      Math.min(ms, WATCH_SIGNAL_AFTER_MS),
    );
  }

  send({ url, method, headers, body }: Request): Promise<Response> {
    return new Promise((resolve, reject) => {
      this.sent = false;
      this.controller = undefined;
      this.waiter = { resolve, reject };
      if (this.stopped) reject(this.stopped);
      else this.agent.dispatch({ origin: url.origin, path: url.pathname + url.search, method, headers, body }, this);
    });
  }

  close(): void {
    clearTimeout(this.timer);
    this.unwatch?.();
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    // The connection can come after the call was given up as never sent, which must stay true.
    if (this.stopped) return controller.abort(this.stopped);
    this.controller = controller;
    this.sent = true;
  }

  onResponseStart(_controller: unknown, status: number, headers: Headers): void {
    this.status = status;
    this.headers = headers;
    this.chunks = [];
    this.size = 0;
  }

  onResponseData(_controller: unknown, chunk: Buffer): void {
    this.size += chunk.length;
    if (this.size > LIMITS.valueBytes) this.stop(valueTooLarge('The response'));
    else this.chunks.push(chunk);
  }

  onResponseEnd(): void {
    this.controller = undefined;
    this.waiter?.resolve({
      status: this.status,
      headers: asTextHeaders(this.headers),
      bytes: Buffer.concat(this.chunks),
    });
  }

  onResponseError(_controller: unknown, error: Error): void {
    this.waiter?.reject(error);
  }

  private watch(signal: AbortSignal): void {
    const abort = (): void => this.stop(new NodeError('CANCELLED', 'The call was aborted.'));
    if (signal.aborted) return abort();
    signal.addEventListener('abort', abort);
    this.unwatch = () => signal.removeEventListener('abort', abort);
  }

  private stop(reason: Error): void {
    this.stopped = reason;
    this.waiter?.reject(reason);
    this.controller?.abort(reason);
  }
}

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { callApi } from '../test/support/cluster.js';

const REQUEST_LIMIT_MS = 40_000;

/** A careful caller: it repeats a request, with the same key and at each API in turn, until one gives an answer. */
export class Client {
  /** Answers of 500, where an outage should give 503. */
  internalErrors = [];
  #turn = 0;

  /** `signal` gives up all that is still waiting. */
  constructor(apis, signal) {
    Object.assign(this, { apis, signal });
  }

  async request(method, path, body) {
    const headers = method === 'POST' ? { 'idempotency-key': randomUUID() } : {};
    for (; ; await this.pause(400)) {
      const { url } = this.apis[this.#turn++ % this.apis.length];
      const options = { headers, signal: AbortSignal.timeout(REQUEST_LIMIT_MS) };
      const answer = await callApi(url, method, path, body, options).catch(() => undefined);
      if (answer?.status < 400) return answer.body;
      if (answer?.status < 500) throw new Error(`${method} ${path} answered ${answer.status}: ${answer.body.detail}`);
      if (answer?.status === 500) this.internalErrors.push(`${method} ${path}`);
    }
  }

  get(path) {
    return this.request('GET', path);
  }

  post(path, body = {}) {
    return this.request('POST', path, body);
  }

  async pause(ms) {
    this.signal.throwIfAborted();
    await sleep(ms);
  }

  /** Resolves to the first value of `look` that is truthy. */
  async until(look, everyMs = 1000) {
    for (; ; await this.pause(everyMs)) {
      const found = await look();
      if (found) return found;
    }
  }

  ended(id) {
    return this.until(async () => {
      const run = await this.get(`/runs/${id}?wait_seconds=20`);
      return run.status !== 'running' && run;
    }, 0);
  }
}

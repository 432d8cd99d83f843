import { BraidError } from '../../src/values/errors.js';
import type { Api } from '../api/api.js';
import { connect, type Connection } from '../client/connect.js';
import type { GlobalOptions } from '../settings.js';

/** A request that broke after this long was being served: Node's fetch gives up after five minutes. */
const WAS_SERVED_MS = 10_000;

/** The server behind an MCP session, which outlives any one connection. It is reached at the first call. */
export class Backend {
  private connection: Promise<Connection> | undefined;

  constructor(private readonly options: GlobalOptions) {}

  /** `request` must be safe to repeat. */
  async use<Answer>(request: (api: Api) => Promise<Answer>, signal: AbortSignal): Promise<Answer> {
    for (let isFirst = true; ; isFirst = false) {
      const opening = (this.connection ??= connect(this.options, 'works'));
      const { api, local } = await opening.catch((error: unknown) => {
        this.forget(opening);
        throw error;
      });
      const sentAt = Date.now();
      try {
        return await request(api);
      } catch (error) {
        if (!(error instanceof BraidError) || error.code !== 'SERVER_UNREACHABLE') throw error;
        this.forget(opening);
        local?.hangUp();
        if (signal.aborted || !(isFirst || Date.now() - sentAt > WAS_SERVED_MS)) throw error;
      }
    }
  }

  private forget(connection: Promise<Connection>): void {
    if (this.connection === connection) this.connection = undefined;
  }
}

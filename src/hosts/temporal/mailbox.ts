import type { Json } from '../../values/json.js';
import type { Stop } from '../../engine/stop.js';

/** Holds the first signal of each name for its one reader. Later signals are dropped, as the reader asks the store. */
export class Mailbox {
  private readonly kept = new Map<string, Json>();
  private readonly readers = new Map<string, (value: Json) => void>();

  put(name: string, value: Json): void {
    const reader = this.readers.get(name);
    if (reader) reader(value);
    else if (!this.kept.has(name)) this.kept.set(name, value);
  }

  async take(name: string, stop: Stop): Promise<Json | undefined> {
    const kept = this.kept.get(name);
    if (this.kept.delete(name) || stop.reason) return kept;
    return new Promise((resolve) => {
      const finish = (value?: Json): void => {
        this.readers.delete(name);
        unlisten();
        resolve(value);
      };
      this.readers.set(name, finish);
      const unlisten = stop.onStop(() => finish());
    });
  }
}

import type { ErrorKind } from '../../src/values/errors.js';

/** What a background server tells the command that started it. */
export type Report =
  { news: string } | { ready: true } | { failure: { code: string; message: string; kind: ErrorKind } };

export function report(message: Report): void {
  // The command may have gone.
  if (process.connected) process.send?.(message, () => {});
}

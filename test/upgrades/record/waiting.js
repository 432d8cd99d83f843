import { setTimeout as sleep } from 'node:timers/promises';

export const WAIT = { waitSeconds: 60 };

/** Long enough, on a quiet machine, for every run to get as far as it can. */
export const settle = () => sleep(5000);

/** Resolves to the first value of `find` that is truthy. */
export async function until(find) {
  for (const deadline = Date.now() + WAIT.waitSeconds * 1000; Date.now() < deadline; await sleep(100)) {
    const found = await find();
    if (found) return found;
  }
  throw new Error(`This never held: ${find}`);
}

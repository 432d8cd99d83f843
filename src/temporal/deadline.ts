/** For work that keeps no deadline of its own. It is not stopped; only the wait for it is. */
export async function withinDeadline<Result>(work: Promise<Result>, ms: number, late: () => Error): Promise<Result> {
  let timer: NodeJS.Timeout | undefined;
  const expired = new Promise<never>((_resolve, reject) => (timer = setTimeout(() => reject(late()), ms)));
  return Promise.race([work, expired]).finally(() => clearTimeout(timer));
}

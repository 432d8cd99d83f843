// Judges the ledger against what each job expected. Pure, so that a test can show that each verdict can fail.

export const PROMISES = {
  stuck: 'no accepted run is lost or stuck',
  wrong: 'no result is wrong, and no call is missing or uncalled for',
  repeated: 'no call is repeated once Braid has recorded it',
  key: 'every repeat has its first key, and no two calls share one',
  health: 'no process ends by itself, and no request gets a 500',
};

const nameOf = ({ item, step }) => `${step} #${item}`;

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return groups;
}

function* judgeCall(job, { item, step, after, follows }, calls) {
  const name = nameOf({ item, step });
  const deliveries = calls.get(name) ?? [];
  const [first] = deliveries;
  if (!first) return yield ['wrong', `"${name}" was never called`];
  if (deliveries.some(({ key }) => !key || key !== first.key)) yield ['key', `"${name}" came with several keys`];
  if (deliveries.some((other) => other.after !== first.after)) yield ['wrong', `"${name}" came with several bodies`];

  const given = calls.get(nameOf({ item, step: after })) ?? [];
  if (after && !given.some(({ receipt }) => receipt === first.after))
    yield ['wrong', `"${name}" does not carry a receipt for "${after}"`];
  // A step starts only when those before it are recorded.
  for (const earlier of [after, follows].filter(Boolean)) {
    if (calls.get(nameOf({ item, step: earlier }))?.some(({ position }) => position > first.position))
      yield ['repeated', `"${earlier}" was called after "${name}", which waits for it`];
  }
  const shownAt = job.shownAt.get(step) ?? job.shownAt.get('*') ?? Infinity;
  if (deliveries.some(({ position }) => position >= shownAt))
    yield ['repeated', `"${name}" was called after the API showed it as finished`];
}

/** Returns `[promise, what happened]` for each promise that a finished job's calls break. */
export function judgeJob(job, deliveries) {
  const calls = groupBy(deliveries, nameOf);
  const expected = new Set(job.expected.map(nameOf));
  return [
    ...job.expected.flatMap((call) => [...judgeCall(job, call, calls)]),
    ...[...calls.keys()].filter((name) => !expected.has(name)).map((name) => ['wrong', `"${name}" was uncalled for`]),
  ];
}

const callOf = (delivery) => `${delivery.job} ${nameOf(delivery)}`;

export function judgeKeys(deliveries) {
  return [...groupBy(deliveries, ({ key }) => key).values()]
    .map((sharing) => [...new Set(sharing.map(callOf))])
    .filter((calls) => calls.length > 1)
    .map((calls) => ['key', `${calls.slice(0, 3).join(', ')} share a key`]);
}

/** `repeats` leaves out those that the ledger asked for, with a 503. */
export function countCalls(deliveries) {
  const calls = groupBy(deliveries, callOf).size;
  return { calls, repeats: deliveries.length - calls - deliveries.filter(({ status }) => status === 503).length };
}

/** Each field that was added after 0.1.0, with another field of the object that has it. */
const ADDED = {
  // A new child takes the newest engine.
  engine: 'origin',
  // Only the inspector reads this.
  inputScope: 'fingerprint',
  // This changes only what the store answers, and a replay has the recorded answer.
  timedOut: 'givingUp',
  // This changes only what a worker makes of a 409, and a replay has the recorded outcome.
  inDoubt: 'attempt',
  // Likewise for when a worker cuts a call off, or refuses to repeat it.
  finishes: 'attempt',
  sentAt: 'attempt',
  // Only a child with the newest engine reads this.
  sparesOutages: 'source',
  // Only a worker reads this, in a call or a wait, and a replay has the recorded answer. A child hands it on.
  masking: ['attempt', 'waiter', 'callStack'],
};

/**
 * Takes out of today's replay what later releases have added on purpose, so that the rest can be compared exactly.
 * Remove only a named field or argument, and say why old runs are safe with it. A changed value is not an addition.
 *
 * `value` is plain JSON, and a copy that may be changed. It is one of:
 * - a Temporal command with its payloads decoded, such as `{ scheduleActivity: { activityId, arguments } }`;
 * - a call of an express run, `{ afterEntries, to, args }`, where `to` is `effect`, `launch` or a service;
 * - a run record. Commands and calls hold records too, such as the arguments of `closeRun`.
 *
 * `version` is the release that recorded the run.
 */
export function withoutAdditions(value, version) {
  if (version !== '0.1.0') return value;
  // An activity's last argument tells the worker whether to run it, and no result depends on it.
  const args = value.scheduleActivity?.arguments;
  delete args?.at(-1)?.execution;
  if (JSON.stringify(args?.at(-1)) === '{}') args.pop();
  return JSON.parse(JSON.stringify(value), function (key, part) {
    return [ADDED[key]].flat().some((other) => other in this) ? undefined : part;
  });
}

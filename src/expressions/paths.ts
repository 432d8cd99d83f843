import { BraidError } from '../values/errors.js';
import { isExact, plain } from '../values/exact.js';
import { isObject, own, type Json, type JsonObject } from '../values/json.js';
import { suggest } from '../values/nearest.js';
import { TASK_FIELDS, type Evaluation, type TaskView } from './scope.js';
import type { Path, Step, Template } from './template.js';
import { describeValue, expressionError, quoted, toKey } from './values.js';

export type Evaluate = (template: Template, state: Evaluation) => Json;

const NAMES_COMPARED = 200;

function describeStep(step: Step): string {
  if (typeof step === 'string') return /^[A-Za-z_]\w*$/.test(step) ? `.${step}` : `[${quoted(step)}]`;
  return step[0] === 'literal' ? `[${JSON.stringify(step[1])}]` : '[…]';
}

function describePlace(from: Template, steps: Step[]): string {
  const rest = steps.map(describeStep).join('');
  if (from[0] === 'task') return `tasks${describeStep(from[1])}${rest}`;
  if (from[0] === 'variable') return from[2] + rest;
  if (from[0] === 'call' || from[0] === 'each') return `${from[1]}(…)${rest}`;
  return (from.length === 1 ? from[0] : '(…)') + rest;
}

function missing(place: string, container: Json, key: Json, state: Evaluation): BraidError {
  const name = typeof key === 'string' ? quoted(key) : describeValue(key);
  let message = `${place} is ${describeValue(container)}, so it has no field ${name}.`;
  if (Array.isArray(container) && typeof key === 'number') {
    message = `${place} has no item ${key}: its size is ${container.length}.`;
  } else if (isObject(container)) {
    const known = state.keysOf(container).filter((other, index) => index < NAMES_COMPARED && other.length <= 100);
    state.spend(known.length * 30);
    const wanted = toKey(key, state);
    message = `${place} has no field ${quoted(wanted)}.${suggest(wanted, known)}`;
  }
  return new BraidError('MISSING_FIELD', message);
}

function child(container: Json, key: Json, state: Evaluation): Json | undefined {
  if (typeof container !== 'object' || container === null || isExact(container)) return undefined;
  if (!Array.isArray(container)) return own(container, toKey(key, state));
  if (typeof key === 'string') return undefined;
  if (typeof key === 'number' && key % 1 === 0) return container[key];
  throw expressionError(`A list's index must be a whole number, but got ${describeValue(key)}.`);
}

export function taskAsObject(view: TaskView): JsonObject {
  return Object.fromEntries(TASK_FIELDS.map((field) => [field, view[field]]));
}

/** Whether the path goes into something that a task or a turn need not have given. */
function mayBeAbsent([, from, steps]: Path, state: Evaluation): boolean {
  if (from[0] === 'task') return steps[0] === 'error' || state.scope.task(from[1]).status !== 'success';
  if (from[0] !== 'repeat' || steps[0] !== 'last') return false;
  const last = state.scope.repeat?.['last'];
  return steps[1] === 'error' || !isObject(last) || last['status'] !== 'success';
}

/** The value at a path; `undefined` where it is missing and either may be or is only being `tested` for. */
export function follow(path: Path, state: Evaluation, evaluate: Evaluate, tested: boolean): Json | undefined {
  const from = path[1];
  const steps = path[2];
  state.spend(steps.length);
  // A task's other fields are left unread, as the engine may have to work to give them.
  const viaField = from[0] === 'task' && typeof steps[0] === 'string';
  let value = viaField ? state.scope.task(from[1])[steps[0] as keyof TaskView] : evaluate(from, state);
  for (let index = viaField ? 1 : 0; index < steps.length; index++) {
    const step = steps[index] as Step;
    const key = typeof step === 'string' ? step : plain(evaluate(step, state));
    const found = child(value, key, state);
    if (found === undefined) {
      if (tested || index >= (path[3] ?? steps.length) || mayBeAbsent(path, state)) return undefined;
      throw missing(describePlace(from, steps.slice(0, index)), value, key, state);
    }
    value = found;
  }
  return value;
}

export function has(path: Path, state: Evaluation, evaluate: Evaluate): boolean {
  const found = follow(path, state, evaluate, true);
  if (found !== null) return found !== undefined;
  // Braid's own fields, such as a task's `error`, are always there, and hold `null` for "none".
  const [, [root], steps] = path;
  return !(root === 'run' || (root === 'task' && steps.length === 1) || (root === 'repeat' && steps.length <= 2));
}

// Random sagas. Each step's effects are named after it, and its undo takes back all that have its name.
import fc from 'fast-check';
import { compileWorkflow } from '../../../src/definition/compile.js';
import { effectNodes, nodeContracts } from '../../../src/effect-nodes.js';
import { x } from '../../support/flows.js';

const contracts = nodeContracts(effectNodes({}));
const maybe = (arbitrary, freq) => fc.option(arbitrary, { nil: undefined, freq });
const rarely = (arbitrary) => fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });

const call = {
  after: fc.subarray([0, 1, 2, 3]),
  hasUndo: fc.boolean(),
  hasOwnKey: fc.boolean(),
  hasToken: fc.boolean(),
  retry: maybe(fc.constantFrom('never', { max_attempts: 2 }, { max_attempts: 4 }), 2),
  onError: rarely(fc.constantFrom('handle', 'continue')),
  turns: rarely(fc.integer({ min: 2, max: 3 })),
  every: maybe(fc.constant('10s'), 2),
  rival: rarely(fc.nat(4)),
};
const stepsOf = (step, maxLength) => fc.array(fc.record(step), { minLength: 1, maxLength });

export const sagas = fc.record({
  loginHasUndo: fc.boolean(),
  steps: stepsOf({ ...call, steps: rarely(stepsOf(call, 3)) }, 5),
});

export const idOf = (index) => `s${index}`;
const post = (path, more = {}) => ({
  uses: 'tools/http',
  with: { url: `http://shop/${path}`, method: 'POST', ...more },
});

function tasksOf(steps, prefix, token, workflows) {
  const taskOf = (step, index) => {
    const name = `${prefix}${idOf(index)}/`;
    const send = (path, effect, headers = {}) => ({
      ...post(path, { body: { effect }, headers }),
      retry: step.retry,
      idempotency_key: step.hasOwnKey ? `${path} ${effect}` : undefined,
    });
    const shared = {
      after: step.after.filter((other) => other < index).map(idOf),
      on_error: step.onError,
      undo: step.hasUndo ? send('undo', name) : undefined,
      stop_on: step.rival < steps.length && step.rival !== index ? [idOf(step.rival)] : undefined,
    };
    if (step.steps) {
      pin(workflows, name, tasksOf(step.steps, name, x('inputs.token'), workflows));
      const inputs = { workflow_path: name, input_data: { token }, timeout_seconds: 0 };
      return { ...shared, uses: 'tools/subflow', with: inputs };
    }
    const headers = step.hasToken ? { authorization: `Bearer ${token}` } : {};
    const repeat = step.turns && { until: x(`repeat.index == ${step.turns - 1}`), every: step.every };
    return { ...shared, ...send('do', name + (step.turns ? x('repeat.index') : 0), headers), repeat };
  };
  return Object.fromEntries(steps.map((step, index) => [idOf(index), taskOf(step, index)]));
}

function pin(workflows, name, tasks) {
  const calls = Object.fromEntries(Object.keys(workflows).map((key) => [key, key]));
  const value = JSON.parse(JSON.stringify({ name: name.replace('/', ''), tasks }));
  workflows[name] = { workflow: compileWorkflow({ value }, contracts), version: '', calls };
}

export function programOf({ steps, loginHasUndo }) {
  const workflows = {};
  const login = { ...post('login'), undo: loginHasUndo ? post('login') : undefined };
  pin(workflows, 'root', { login, ...tasksOf(steps, '', x('tasks.login.output.body.token'), workflows) });
  return { root: 'root', workflows };
}

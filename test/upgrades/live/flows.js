// The workflows of a recording, each with the output that it must give after the upgrade.
// A recording keeps its own copy of these outputs, so a change here affects only later recordings.
import { after, before } from './ledger.js';
import { ledgerCall } from './nodes.js';

const x = (expression) => `\${{ ${expression} }}`;
const range = (count) => Array.from({ length: count }, (_, index) => index);
const receipt = (task) => x(`tasks.${task}.output.receipt`);
const response = (task) => x(`tasks.${task}.output.response`);
const responses = (task) => x(`tasks.${task}.output.results.map(result, result.response)`);
const call = (name, fate = 'answered', more = {}) => ({ uses: ledgerCall.type, with: { name, fate }, ...more });

// The default timeout of a child or an item would have passed long before the test runs.
const child = (uses, inputs) => ({ uses, with: { ...inputs, timeout_seconds: 0 } });
const subflow = (workflow_path, input_data) => child('tools/subflow', { workflow_path, input_data });
const batch = (workflow_path, items, max_concurrency) =>
  child('tools/batch_subflow', { workflow_path, items, max_concurrency });

/** Two calls, of which the first is always answered. */
const pair = (name, fate) => ({
  tasks: { first: call(`${name} first`), second: call(`${name} second`, fate, { after: ['first'] }) },
  outputs: { response: [receipt('first'), receipt('second')] },
});
const halfDone = (name) => [before(`${name} first`), after(`${name} second`)];
const whole = (when, name) => [when(`${name} first`), when(`${name} second`)];

export const CALLEES = [
  { name: 'single', tasks: { only: call(x('inputs.name'), x('inputs.fate')) }, outputs: { response: receipt('only') } },
  { name: 'pair', ...pair(x('inputs.name'), x('inputs.fate')) },
  { name: 'express-pair', express: true, ...pair(x('inputs.name'), x('inputs.fate')) },
  { name: 'tick', ...pair(`tick ${x('run.scheduled_at')}`, 'held') },
  { name: 'sign-off', tasks: { ask: { uses: 'utils/approver' } }, outputs: { response: x('tasks.ask.output.by') } },
];

const approval = {
  // Over 8 KiB, so the history holds only a reference to this value in the store.
  input: { large: 'x'.repeat(9000) },
  tasks: {
    tell: {
      uses: ledgerCall.type,
      with: { name: 'approval tell', fate: 'answered', note: x('run.callback_urls.ask') },
    },
    ask: { uses: 'utils/approver', after: ['tell'] },
    pay: call('approval pay', 'answered', { after: ['ask'] }),
  },
  outputs: { calls: [receipt('tell'), receipt('pay')], by: x('tasks.ask.output.by'), size: x('size(inputs.large)') },
  expected: { calls: [before('approval tell'), after('approval pay')], by: 'callback', size: 9000 },
};

const events = {
  tasks: {
    paid: {
      uses: 'utils/wait_for_event',
      repeat: { until: "repeat.last.output.payload.part == 'last'", collect: x('repeat.last.output.payload.part') },
    },
    early: { uses: 'utils/wait_for_event', after: ['paid'] },
  },
  outputs: { parts: x('tasks.paid.collected'), early: x('tasks.early.output.payload.part') },
  expected: { parts: ['first', 'last'], early: 'early' },
};

const parent = {
  held: 1,
  tasks: { working: subflow('pair', { name: 'child', fate: 'held' }), waiting: subflow('sign-off', {}) },
  outputs: { working: response('working'), waiting: response('waiting') },
  expected: { working: halfDone('child'), waiting: 'api' },
};

/** Five turns, of which two are done. With `every` the loop sleeps before the third; without, the third is held. */
function loop(name, { every, tasks, retry } = {}) {
  const repeat = { until: 'repeat.index == 4', collect: x('repeat.last.output.receipt'), every };
  const fate = x("repeat.index < 2 ? 'answered' : 'held'");
  return {
    held: every ? 0 : 1,
    tasks: { ...tasks, turns: call(`${name} ${x('repeat.index')}`, fate, { repeat, retry }) },
    outputs: { turns: x('tasks.turns.collected') },
    expected: { turns: range(5).map((index) => (index < 2 ? before : after)(`${name} ${index}`)) },
  };
}

/** The room that so many attempts could need leaves none for the loop, which moves to a workflow of its own. */
function handedOverLoop(name) {
  const retry = { max_attempts: 100 };
  const tasks = Object.fromEntries(range(4).map((n) => [`t${n}`, call(`${name} filler ${n}`, 'answered', { retry })]));
  return loop(name, { tasks, retry });
}

/** Tasks side by side, so that a replay which starts them in another order gives one the answer of another. */
function parallel(name) {
  const fates = { a: 'answered', b: 'held', c: 'answered', d: 'answered', e: 'held', f: 'answered' };
  const waits = { d: ['a'], e: ['c', 'd'], f: ['b', 'e'] };
  const byTask = (make) => Object.fromEntries(Object.keys(fates).map((id) => [id, make(id)]));
  return {
    held: 2,
    tasks: byTask((id) => call(`${name} ${id}`, fates[id], { after: waits[id] })),
    outputs: byTask(receipt),
    expected: byTask((id) => ('acd'.includes(id) ? before : after)(`${name} ${id}`)),
  };
}

/** `done` items have ended, each lane holds an item, and the other items have not begun. */
function batchInFlight(name, target, { total, done, lanes }) {
  const items = range(total).map((index) => ({ name: `${name} ${index}`, fate: index < done ? 'answered' : 'held' }));
  const responseOf = (item, index) => {
    const when = index < done ? before : after;
    if (target === 'single') return when(item.name);
    return index >= done && index < done + lanes ? halfDone(item.name) : whole(when, item.name);
  };
  return {
    held: lanes,
    tasks: { each: batch(target, items, lanes) },
    outputs: { items: responses('each') },
    expected: { items: items.map(responseOf) },
  };
}

function failed(name, target) {
  const items = ['answered', 'refused'].map((fate) => ({ name: `${name} ${fate} item`, fate }));
  const calls = ['answered', 'refused', 'unknown'];
  return {
    fails: true,
    tasks: {
      ...Object.fromEntries(calls.map((fate) => [fate, call(`${name} ${fate}`, fate)])),
      child: subflow(target, { name: `${name} child`, fate: 'unknown' }),
      each: batch(target, items, 2),
      last: call(`${name} last`, 'answered', { after: [...calls, 'child', 'each'] }),
    },
    outputs: { calls: [...calls, 'last'].map(receipt), child: response('child'), items: responses('each') },
    expected: {
      calls: [before(`${name} answered`), ...['refused', 'unknown', 'last'].map((step) => after(`${name} ${step}`))],
      child: halfDone(`${name} child`),
      items: [whole(before, items[0].name), halfDone(items[1].name)],
    },
  };
}

const FEW = { total: 12, done: 5, lanes: 3 };

/** By name. Beside its workflow's keys, each has `input`, `expected`, and `held`: how many calls it leaves in flight. */
export const RUNS = {
  approval,
  events,
  parent,
  loop: loop('loop'),
  'express-loop': { express: true, ...loop('express-loop') },
  'handed-over-loop': handedOverLoop('handed-over-loop'),
  parallel: parallel('parallel'),
  'express-parallel': { express: true, ...parallel('express-parallel') },
  batch: batchInFlight('batch', 'pair', FEW),
  // Over 250 items go to crews, and over 32 lanes need two of them.
  crews: batchInFlight('crews', 'single', { total: 260, done: 200, lanes: 34 }),
  'express-items': batchInFlight('express-items', 'express-pair', FEW),
  'express-batch': { express: true, ...batchInFlight('express-batch', 'express-pair', FEW) },
  failed: failed('failed', 'pair'),
  'express-failed': { express: true, ...failed('express-failed', 'express-pair') },
};

/** Started last. Its timer outlasts the recorder, and is due by the time that any test starts. */
export const SLEEPER = loop('sleeping-loop', { every: ['10ms', '15s', '10ms'] });

// The nodes that wait, which only a standard workflow can use.
import { until } from '../record/waiting.js';
import { call, inMode, STANDARD, task, x } from '../shorthand.js';

const tolerated = { on_error: 'continue' };
const approver = (message, more) => task('utils/approver', { message, details: { order: 7 } }, more);
const event = (name, more) => task('utils/wait_for_event', { event: name }, more);
const inWorkspace = ({ workspace }) => ({ workspace });

async function answer({ braid }, runId, taskId, given) {
  const { id } = await until(async () => (await braid.approvals.list({ runId })).items.find((a) => a.task === taskId));
  await braid.approvals.answer(id, given);
}

export const WAITS = inMode(STANDARD, {
  waits: () => ({
    play: {
      async during(stage, id) {
        await stage.braid.events.send(id, 'early', { n: 1 });
        await answer(stage, id, 'yes', { approved: true, by: 'Ada' });
        await answer(stage, id, 'no', { approved: false, reason: 'Too dear.' });
        await stage.braid.events.send(id, 'late', { n: 2 });
      },
    },
    max_parallelism: 1,
    tasks: {
      pause: task('utils/delay', { duration: '300ms', passthrough: x('run.callback_urls') }),
      past: task('utils/delay', { until: '2020-01-01T00:00:00Z' }),
      outrun: task('utils/delay', { until: '2099-01-01T00:00:00Z' }, { stop_on: 'late' }),
      yes: approver('Ship it?'),
      no: approver('Refund it?', { ...tolerated, after: 'pause' }),
      nobody: approver('Anyone?', { ...tolerated, timeout: '200ms' }),
      early: event('early', { after: 'yes' }),
      late: event('late'),
      silent: event('silent', { ...tolerated, timeout: '200ms' }),
      poll: call('poll', { repeat: { until: false, every: '1h' }, stop_on: 'late' }),
    },
  }),
  'waits-cut-short': () => ({
    play: { ends: 'failed' },
    tasks: {
      pause: task('utils/delay', { duration: '1d' }),
      ask: approver('Ship it?'),
      paid: event('paid'),
      poll: call('poll', { repeat: { until: false, every: '1h' } }),
      broken: call({ step: 'broken', does: 'refused', ms: 300 }),
    },
  }),
  workspace: () => ({
    play: {
      plan: inWorkspace,
      async during(stage, id) {
        await answer(stage, id, 'write', { approved: true });
        await answer(stage, id, 'rejected', { approved: false });
      },
    },
    tasks: {
      describe: task('workspace/describe'),
      list: task('workspace/list_files'),
      read: task('workspace/read_file', { path: 'notes.txt' }),
      write: task('workspace/write_file', { path: 'copy.txt', content: x('tasks.read.output.content') }),
      allowed: task('workspace/run_command', { command: 'echo hello' }),
      rejected: task('workspace/run_command', { command: 'ls' }, tolerated),
      unattended: task('workspace/run_command', { command: 'ls', unattended: 'fail_fast' }, tolerated),
      unanswered: task('workspace/run_command', { command: 'ls', approval_timeout_seconds: 0.2 }, tolerated),
      outside: task('workspace/read_file', { path: '../other.txt' }, tolerated),
      agent: task('agent/react_agent', { model: 'openai/gpt-4o-mini', user_message: 'Look.' }, { tools: 'look' }),
      look: task('workspace/list_files'),
    },
  }),
  'no-workspace': () => ({ play: { ends: 'failed' }, tasks: { describe: task('workspace/describe') } }),
  'open-waits': () => ({
    play: { ends: 'running', plan: inWorkspace },
    timeout: '30d',
    tasks: {
      pause: task('utils/delay', { duration: '7d' }),
      ask: approver('Ship it?', { timeout: '7d' }),
      paid: event('paid', { stop_on: 'pause' }),
      poll: call('poll', { repeat: { until: false, every: ['10ms', '1d'], collect: x('repeat.index') } }),
      write: task('workspace/write_file', { path: 'later.txt', content: 'Later.' }),
    },
  }),
  'open-offline': () => ({
    play: { ends: 'running', plan: () => ({ workspace: 'nobody-serves-this' }) },
    tasks: { list: task('workspace/list_files') },
  }),
});

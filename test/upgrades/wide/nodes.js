// The nodes that neither wait nor call workflows.
import { batch, call, inBothModes, set, subflow, task, x } from '../shorthand.js';

const model = 'openai/gpt-4o-mini';
const tolerated = { on_error: 'continue' };
const http = (path, inputs, more) => task('tools/http', { url: x('inputs.shop') + path, ...inputs }, more);
const inspect = (view, more) => task('nika:inspect', { view }, more);
const schedule = (inputs, more) => task('tools/schedule', inputs, more);

export const NODES = inBothModes({
  pure: () => ({
    tasks: {
      values: set({ list: [1, 2.5, 'é', null], at: x('run.started_at'), id: x('run.id') }),
      whole: set(x('tasks.values.output')),
      broken: task('utils/fail', { message: 'On purpose.', code: 'BROKEN' }, tolerated),
      misread: set({ value: x('tasks.values.output.id + 1') }, tolerated),
      why: set({ codes: [x('tasks.broken.error.code'), x('tasks.misread.error.code')] }),
    },
  }),
  inspect: ({ named }) => ({
    tasks: {
      paid: call({ step: 'paid', usd: 0.25, ms: 250 }),
      each: batch(named('single'), { items: [{ step: 'item', ms: 900 }] }),
      early: inspect('records'),
      ...Object.fromEntries(['cost', 'records', 'dag_info', 'threads'].map((v) => [v, inspect(v, { after: 'paid' })])),
    },
  }),
  http: () => ({
    play: { plan: ({ url }) => ({ input: { shop: url } }) },
    tasks: {
      get: http('/orders', { query: { page: 2 }, headers: { authorization: `Bearer ${x('secrets.TOKEN')}` } }),
      post: http('/charges', { method: 'POST', body: x('tasks.get.output.body') }, { idempotency_key: 'order-7' }),
      missing: http('/status/404', {}, tolerated),
      down: http('/status/503', {}, { ...tolerated, retry: { max_attempts: 2, backoff: '10ms' } }),
      unsure: http('/status/500', { method: 'POST' }, tolerated),
    },
  }),
  code: () => ({
    tasks: {
      sum: task('tools/code_js', { script: 'console.log("adding"); input.a + input.b', input: { a: 1, b: 2 } }),
      thrown: task('tools/code_js', { script: 'throw new Error("no")' }, tolerated),
    },
  }),
  schedule: () => ({
    tasks: {
      create: schedule({ action: 'create_task', workflow_id: 'echo', run_at: '0 9 1 1 *', timezone: 'UTC' }),
      list: schedule({ action: 'list_tasks' }, { after: 'create' }),
      remove: schedule({ action: 'delete_task', id: x('tasks.create.output.data.id') }, { after: 'list' }),
      missing: schedule({ action: 'get_task', id: 999 }, tolerated),
    },
  }),
  models: ({ named }) => ({
    tasks: {
      ask: task('ai/llm', { model, user_message: 'Is it there?', output_schema: { type: 'object' } }),
      agent: task(
        'agent/react_agent',
        { model, user_message: 'Look it up.', context: x('tasks.ask.output.context') },
        { tools: ['look', 'refuse', 'hang', 'note', 'delegate'] },
      ),
      look: call({ step: 'look', does: 'flaky' }, { description: 'Looks.', retry: { backoff: '10ms' } }),
      refuse: call({ step: 'refuse', does: 'refused' }, { idempotency_key: 'the-key-of-a-tool' }),
      hang: call({ step: 'hang', does: 'held' }, { timeout: '200ms' }),
      note: set({ noted: true }),
      delegate: subflow(named('single'), { input_data: { step: 'delegate' } }),
    },
  }),
  budget: () => ({
    play: { ends: 'failed' },
    budget_usd: 0.5,
    tasks: {
      within: task('ai/llm', { model, user_message: 'Cheap?' }),
      spend: call({ step: 'spend', usd: 1 }, { after: 'within' }),
      over: task('ai/llm', { model, user_message: 'Still?' }, { after: 'spend' }),
    },
  }),
  chengos: () => ({
    play: { plan: () => ({ input: { raw_input: 'Where is my order?', conversation_id: 'chat-1' } }) },
    tasks: {
      message: task('chat/input'),
      prompt: task('io/input_text', { text: 'Answer in JSON.', json_text: '{"a":1}' }),
      config: task('ai/llm_config', { model, temperature: 0.2, json_mode: true }),
      answer: task('ai/llm', {
        context: x('tasks.message.output.context'),
        instruction_prompt: x('tasks.prompt.output.text'),
        llm_config: x('tasks.config.output.llm_config'),
      }),
      route: task('utils/condition_router', {
        context: x('tasks.answer.output.context'),
        response: x('tasks.answer.output.response'),
        branch_0: 'found',
        branch_1: { field_name: 'found', operator: 'equals', match_value: 'false' },
      }),
      reply: task('chat/output', { context: x('tasks.route.output.branch_0') }),
      show: task('utils/preview', { data: x('tasks.route.output') }, { when: 'tasks.route.output.branch_1 == null' }),
    },
  }),
});

import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { call, inTurn, useProvider } from '../support/provider.js';
import { chengosFile } from './chengos-graph.js';

const ACKNOWLEDGEMENT =
  'Thank you for contacting the support desk.\nWe have your request and will answer within one working day.';
const sample = (name: string) =>
  readFileSync(new URL(`../fixtures/chengos/support-${name}.json`, import.meta.url), 'utf8');
const provider = useProvider();
const env = useBraid(async () => ({ env: provider.env }));
const statuses = async (run) =>
  Object.fromEntries(Object.entries(await env.tasks(run)).map(([id, task]) => [id, task.status]));

describe.concurrent('the samples', () => {
  beforeAll(async () => {
    for (const name of ['acknowledge', 'follow-up', 'router']) await env.write(sample(name), `${name}.json`);
  });
  const run = (workflow: string, input) => env.braid.start({ workflow, input, waitSeconds: 110 });

  test('plain text takes the fallback of the router, through a child', async () => {
    const routed = await run('router.json', { raw_input: 'My printer is broken' });
    expect(routed.output).toEqual({
      reply: ACKNOWLEDGEMENT,
      context: {
        history: [
          { role: 'user', content: 'My printer is broken' },
          { role: 'assistant', content: ACKNOWLEDGEMENT },
        ],
      },
    });
    expect(await statuses(routed)).toMatchObject({ acknowledge: 'success', tools_subflow: 'skipped' });
  });

  test('a follow-up goes to the model, which books a schedule that then fires', async ({ expect }) => {
    const booking = {
      action: 'create_task',
      label: 'Call back',
      run_at: '1s',
      workflow_id: 'ac5d349a-56f1-4f9a-8bf2-5ea2ff1348c0',
      task_text: 'Time to call',
    };
    const message = provider.script(inTurn(call('follow_up_scheduler', booking), 'Booked.'), '{"follow_up": true}');
    expect((await run('router.json', { raw_input: message })).output).toMatchObject({ reply: 'Booked.' });

    const [first, second] = provider.asked(message);
    expect(first).toMatchObject({
      model: 'desk-chat-small',
      system: expect.stringContaining('You work at a support desk.'),
      turns: [{ role: 'user', text: message }],
    });
    const result = { uses: 'tools/schedule', with: { action: 'get_execution_result', id: second.results[0].data.id } };
    await expect
      .poll(async () => (await env.run({ tasks: { result } })).output, { interval: 500 })
      .toMatchObject({ result: { data: { result_data: { reply: ACKNOWLEDGEMENT } } } });
  });

  test('the legacy file posts the message, and takes a refusal for a result', async () => {
    const desk = await env.serve(() => ({ status: 422, body: { error: 'closed' } }));
    const input = { 'f0feb9ac-4012-4a19-8d9a-ea56c0e686f5': { url: `${desk.url}/tickets` } };
    const ticket = await env.run(sample('ticket-legacy'), input);
    expect(ticket.output).toMatchObject({ reply: '{"error":"closed"}' });
    expect(desk.requests).toMatchObject([
      { method: 'POST', text: 'The printer on floor 2 is offline', headers: { 'content-type': 'text/plain' } },
    ]);
  });
});

describe.concurrent('an imported graph', () => {
  const echo = chengosFile({ ask: ['chat/input', { raw_input: 'saved ${{ 1 }}' }], reply: ['chat/output'] }, [
    'ask.user_message > reply.context',
  ]);

  test.each([
    [{}, 'saved ${{ 1 }}'],
    [{ raw_input: 'flat' }, 'flat'],
    [{ raw_input: 'flat', 'id-ask': { raw_input: 'by node' } }, 'by node'],
    [{ ask: { raw_input: 'by task' } }, 'by task'],
    [{ raw_input: '[{"content_type": "text", "text": "typed"}]' }, 'typed'],
    [{ context: { history: [{ role: 'user', content: 'from the caller' }] } }, 'from the caller'],
  ])('takes its message from %j', async (input, reply) => {
    expect((await env.run(echo, input)).output).toMatchObject({ reply });
  });

  test('keeps ${{ in a text, converts saved numbers, and hands values through a delay and a script', async () => {
    const file = chengosFile(
      {
        text: ['io/input_text', { text: '${{ secrets.A }} "\\ }}', json_text: '' }],
        wait: ['utils/delay', { delay_value: '5' }],
        code: ['tools/code_js', { script: '`${{ a: input }.a}!`', timeout_ms: '60000' }],
        reply: ['chat/output'],
      },
      ['text.text > wait.input', 'wait.output > code.input', 'code.result > reply.context'],
    );
    expect((await env.run(file)).output).toMatchObject({ reply: '${{ secrets.A }} "\\ }}!' });
  });

  test('keeps its saved URL, method and script from flat input, which still fills what was left open', async () => {
    const [saved, other] = await Promise.all([env.serve(), env.serve()]);
    const file = chengosFile({
      aimed: ['tools/http', { url: `${saved.url}/saved`, headers: { authorization: 'mine' } }],
      open: ['tools/http', { method: 'PUT' }],
      code: ['tools/code_js', { script: 'input + 1' }],
    });
    const input = { url: `${other.url}/flat`, method: 'DELETE', script: '0', input: 41 };
    expect((await env.run(file, input)).output).toEqual({ reply: 42 });
    expect(saved.requests).toMatchObject([{ method: 'GET', path: '/saved' }]);
    expect(other.requests).toMatchObject([{ method: 'PUT', path: '/flat' }]);
  });

  test('finds its child among the files sent with it', async () => {
    const workflowId = '11111111-2222-3333-4444-666666666666';
    const child = JSON.stringify({ ...echo, name: 'Child', workflowId });
    const definition = chengosFile(
      { child: ['tools/subflow', { workflow_path: workflowId }], reply: ['chat/output'] },
      ['child.agent_context > reply.context'],
    );
    const run = await env.braid.start({ definition, files: { 'child.json': child }, waitSeconds: 110 });
    expect(run).toMatchObject({ status: 'completed', output: { reply: 'saved ${{ 1 }}' } });
  });

  test('fails for a missing child only on the branch that calls it', async () => {
    const file = chengosFile(
      {
        route: ['utils/condition_router', { branch_3: 'go' }],
        child: ['tools/subflow', { workflow_path: '11111111-2222-3333-4444-555555555555' }],
        reply: ['chat/output'],
      },
      ['route.branch_3 > child.agent_context', 'child.agent_context > reply.context'],
    );
    const [avoided, taken] = await Promise.all([
      env.run(file, { response: '{}' }),
      env.run(file, { response: '{"go": 1}' }),
    ]);
    expect(await statuses(avoided)).toEqual({ route: 'success', child: 'skipped', reply: 'skipped' });
    expect(taken).toMatchObject({
      status: 'failed',
      error: { task: 'child', message: expect.stringContaining('no workflow') },
    });
  });

  test('skips a model behind a dead branch, though its settings are live', async () => {
    const file = chengosFile(
      {
        route: ['utils/condition_router', { branch_0: 'go' }],
        settings: ['ai/llm_config'],
        agent: ['agent/react_agent', { task: '', tool_0: '' }],
        reply: ['chat/output'],
      },
      [
        'route.branch_0 > agent.context',
        'settings.llm_config > agent.llm_config',
        'agent.final_answer > reply.context',
      ],
    );
    const [dead, live] = await Promise.all([
      env.run(file, { response: '{}' }),
      env.run(file, { response: '{"go": 1}' }),
    ]);
    expect(await statuses(dead)).toMatchObject({ settings: 'success', agent: 'skipped' });
    expect(live.output).toMatchObject({ reply: 'Hello.' });
  });

  test('takes an approval that times out for a rejection', async () => {
    const file = chengosFile(
      {
        ask: ['utils/approver', { action_name: 'Refund', timeout_secs: 1 }],
        pay: ['utils/preview'],
        reply: ['chat/output'],
      },
      ['ask.approved_out > pay.data', 'ask.approved > reply.context'],
    );
    const run = await env.run(file);
    expect(run).toMatchObject({ status: 'completed', output: { reply: 'false' } });
    expect(await statuses(run)).toMatchObject({ pay: 'skipped' });
  });
});

describe.concurrent('the router', () => {
  const response = '{"urgent": true, "total": "12", "tags": ["vip"], "user": {"tier": 2}, "none": []}';
  const rule = (field_name: string, operator: string, match_value: string) => ({ field_name, operator, match_value });

  test.each([
    [{ branch_0: 'urgent', branch_1: '', branch_2: 'none', branch_4: 'user.tier' }, ['branch_0', 'branch_4']],
    [{ branch_0: 'urgent', branch_1: 'total', match_policy: 'FirstMatch' }, ['branch_0']],
    [
      { branch_fields: [rule('total', 'greater_than', '9'), JSON.stringify(rule('tags', 'contains', 'vip'))] },
      ['branch_0', 'branch_1'],
    ],
    [{ branch_0: rule('missing', 'not_equals', 'x'), branch_1: rule('user.tier', 'equals', '2') }, ['branch_1']],
    [{ branch_0: 'urgent', response: 'not JSON' }, ['fallback_out']],
    [{ branch_0: 'missing', fallback_mode: 'none' }, []],
    [{ branch_0: 'missing', fallback_mode: 'output0' }, ['branch_0']],
  ])('with %j fires %j', async (settings, fired) => {
    const { output } = await env.run({
      tasks: { route: { uses: 'utils/condition_router', with: { response, ...settings } } },
    });
    expect(Object.keys(output.route).filter((port) => output.route[port]?.history)).toEqual(fired);
  });
});

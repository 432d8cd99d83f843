import { existsSync } from 'node:fs';
import { chmod, link, readFile, stat, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, describe, test } from 'vitest';
import { Secrets } from '../../src/secrets/secrets.js';
import { localEffects } from '../../src/workspaces/local/effects.js';
import { Folder } from '../../src/workspaces/local/folder.js';
import { agentTurnPlan } from '../../src/workspaces/turn.js';
import { API_KEY, useApi } from '../support/api.js';
import { eventually } from '../support/cli.js';
import { gate, subflow } from '../support/flows.js';
import { inTurn, useProvider } from '../support/provider.js';
import { newWorkspace } from './workspace.js';

const provider = useProvider();
const t = useApi({
  get env() {
    return provider.env;
  },
});

const workspaces = [];
afterAll(() => Promise.all(workspaces.map((workspace) => workspace.stop())));

async function offline(files?, allow?) {
  const workspace = await newWorkspace(t, files, allow);
  workspaces.push(workspace);
  return workspace;
}
const online = async (files?, allow?) => (await offline(files, allow)).serve();

const resultsOf = (prompt) => provider.asked(prompt).at(-1).results;
const codesOf = (prompt) => resultsOf(prompt).map((result) => result.error?.code);
const calling = (name, argsList) =>
  provider.script(inTurn({ calls: argsList.map((args) => ({ name, args })) }, 'Done.'));
const startTurn = ({ id }, prompt, unattended = 'wait') =>
  t.braid.start(agentTurnPlan({ workspace: id, prompt, unattended }));
const turn = async (workspace, prompt, unattended?) => t.ended(await startTurn(workspace, prompt, unattended));
const runIn = ({ id }, tasks, waitSeconds = 100) =>
  t.braid.start({ definition: { tasks }, workspace: id, waitSeconds });
const approvalOf = (runId) => eventually(async () => (await t.braid.approvals.list({ runId })).items[0]);
const scheduling = (fields) => ({ uses: 'tools/schedule', with: { action: 'create_task', run_at: '1s', ...fields } });
const schedule = async (workspace, fields) => (await runIn(workspace, { s: scheduling(fields) })).output.s.data.id;
const executionOf = (id, isWanted) =>
  eventually(async () => (await t.braid.schedules.executions(id, {})).items.find(isWanted));
const finished = (id) => executionOf(id, ({ state }) => !['queued', 'running'].includes(state));

describe.concurrent('scheduled turns', () => {
  test('each runs in the folder that it was made in, with two workspaces up', async ({ expect }) => {
    const folders = await Promise.all(['first', 'second'].map((name) => online({ 'name.txt': name })));
    const later = folders.map(() => calling('read_file', [{ path: 'name.txt' }]));
    const ids = await Promise.all(
      folders.map(async (workspace, index) => {
        const now = calling('schedule', [{ action: 'create_task', run_at: '1s', agent_prompt: later[index] }]);
        await turn(workspace, now);
        return resultsOf(now)[0].data.id;
      }),
    );

    expect((await Promise.all(ids.map(finished))).map(({ state }) => state)).toEqual(['completed', 'completed']);
    expect(later.map((prompt) => resultsOf(prompt)[0].content)).toEqual(['first', 'second']);
    expect(provider.asked(later[1])[0].system).toContain(folders[1].root);
  });

  test('agent_unattended: by default a turn that needs an approval fails, and says why', async ({ expect }) => {
    const workspace = await online();
    const agent_prompt = calling('write_file', [{ path: 'a.txt', content: 'a' }]);
    const execution = await finished(await schedule(workspace, { agent_prompt }));

    expect(execution.state).toBe('failed');
    expect(JSON.stringify(execution.error)).toMatch(/fail_fast: Write a\.txt/);
    expect(provider.asked(agent_prompt)).toHaveLength(1);
    expect(existsSync(join(workspace.root, 'a.txt'))).toBe(false);
  });

  test('agent_unattended: wait parks the turn until a person answers', async ({ expect }) => {
    const workspace = await online();
    const content = 'é'.repeat(50_000);
    const agent_prompt = calling('write_file', [{ path: 'new/a.txt', content }]);
    const id = await schedule(workspace, { agent_prompt, agent_unattended: 'wait' });
    const approval = await approvalOf((await executionOf(id, (execution) => execution.run_id)).run_id);

    expect(approval.details).toEqual({ path: 'new/a.txt', content });
    expect(existsSync(join(workspace.root, 'new'))).toBe(false);
    await t.braid.approvals.answer(approval.id, { approved: true });
    expect((await finished(id)).state).toBe('completed');
    expect(await readFile(join(workspace.root, 'new/a.txt'), 'utf8')).toBe(content);
  });

  test.for([
    [undefined, 'skipped', 'skipped'],
    ['queue', 'queued', 'completed'],
    ['parallel', 'completed', 'completed'],
  ])(
    "agent_on_busy %s: beside another schedule's turn it is %s",
    async ([agent_on_busy, meanwhile, atLast], { expect }) => {
      const workspace = await online();
      const busy = gate();
      const [slow, next] = [provider.script(() => busy.opened.then(() => 'Done.')), provider.script(() => 'Done.')];
      await schedule(workspace, { agent_prompt: slow });
      await eventually(() => provider.asked(slow).length > 0);
      const id = await schedule(workspace, { agent_prompt: next, agent_on_busy: agent_on_busy ?? null });

      await executionOf(id, ({ state }) => state === meanwhile);
      expect(provider.asked(next)).toHaveLength(Number(meanwhile === 'completed'));
      busy.open();
      expect((await finished(id)).state).toBe(atLast);
      expect(provider.asked(next)).toHaveLength(Number(atLast === 'completed'));
    },
  );

  test('a run that is not client-local is refused, whatever its input says; a descendant of one is not', async ({
    expect,
  }) => {
    const workspace = await offline();
    const s = scheduling({ agent_prompt: 'Later.', run_at: '1d' });
    const refused = await t.run({ tasks: { s } }, { workspace: workspace.id });
    const reading = await t.run({ tasks: { r: { uses: 'workspace/list_files' } } }, { workspace: workspace.id });
    const direct = await t.post('/tools/schedule', s.with);

    expect(refused.error.message).toContain('client-local');
    expect(reading.error.code).toBe('NOT_CLIENT_LOCAL');
    expect(direct.body).toMatchObject({ status: 'error', error: expect.stringContaining('client-local') });
    expect((await runIn(workspace, { child: subflow(await t.write({ tasks: { s } })) })).status).toBe('completed');
  });

  test('a turn waits for a workspace that is offline, and shows that', async ({ expect }) => {
    const workspace = await offline();
    const prompt = provider.script(() => 'Here.');
    const id = await schedule(workspace, { agent_prompt: prompt });
    const run = { id: (await executionOf(id, (execution) => execution.run_id)).run_id };

    expect(await eventually(async () => (await t.tasks(run).catch(() => ({}))).workspace?.waiting)).toContain(
      'offline',
    );
    expect(provider.asked(prompt)).toEqual([]);
    await workspace.serve();
    expect((await t.ended(run)).output).toEqual({ response: 'Here.' });
  });
});

describe.concurrent('files', () => {
  test("no tool leaves the folder, or reaches Braid's data", async ({ expect }) => {
    const files = { '../secret': 's', '../work é2/secret': 's', 'state/api-key': 'k', 'sub/.braid/api-key': 'k' };
    const workspace = await online({ ...files, 'other/server.lock': '', 'other/api-key': 'k' });
    const links = { up: '..', file: '../secret', dangling: '../new', loop: 'loop', data: 'state' };
    for (const [name, target] of Object.entries(links)) await symlink(target, join(workspace.root, name));
    const paths = [
      '../secret',
      'sub/../../secret',
      '../work é2/secret',
      join(workspace.root, '../secret'),
      'up/secret',
      'up/new/a',
      'file',
      'dangling',
      'dangling/a',
      'loop',
      'state/api-key',
      'data/api-key',
      'sub/.braid/api-key',
      'other/api-key',
    ];
    const prompts = [
      calling(
        'read_file',
        paths.map((path) => ({ path })),
      ),
      calling(
        'write_file',
        paths.map((path) => ({ path, content: '' })),
      ),
      calling(
        'list_files',
        ['..', 'up', 'state', 'data'].map((path) => ({ path })),
      ),
    ];
    const listing = calling('list_files', [{}]);
    await Promise.all([...prompts, listing].map((prompt) => turn(workspace, prompt, 'fail_fast')));

    expect(prompts.flatMap(codesOf)).toEqual(Array(2 * paths.length + 4).fill('OUTSIDE_WORKSPACE'));
    expect(resultsOf(listing)[0].entries.map(({ name }) => name)).toEqual([
      'dangling',
      'data',
      'file',
      'loop',
      'sub',
      'up',
    ]);
  });

  test('a long file is read in parts, with the key masked in any of them', async ({ expect }) => {
    const workspace = await online({
      long: `${'a'.repeat(49_999)}😀end`,
      '.env': `KEY=${API_KEY}`,
      bin: Buffer.from([255]),
    });
    const prompt = calling('read_file', [
      { path: 'long' },
      { path: 'long', offset: 50_001 },
      { path: '.env', limit: 8 },
      { path: 'bin' },
      { path: 'none' },
      { path: '.' },
    ]);
    await turn(workspace, prompt);
    expect(resultsOf(prompt)).toMatchObject([
      { content: `${'a'.repeat(49_999)}😀`, next_offset: 50_001 },
      { content: 'end', next_offset: null },
      { content: 'KEY=***{' },
      ...Array(3).fill({ error: { code: 'FILE_ERROR' } }),
    ]);
  });

  test('a write keeps the mode and spares a hard link; a rejection goes back to the model', async ({ expect }) => {
    const workspace = await online({ '../outside': 'old' });
    const [outside, inside] = ['../outside', 'a'].map((path) => join(workspace.root, path));
    await chmod(outside, 0o750);
    await link(outside, inside);
    const prompt = calling(
      'write_file',
      ['yes', 'no'].map((content) => ({ path: 'a', content })),
    );
    const run = await startTurn(workspace, prompt);
    for (const approved of [true, false]) await t.braid.approvals.answer((await approvalOf(run.id)).id, { approved });
    await t.ended(run);

    expect(codesOf(prompt)).toEqual([undefined, 'REJECTED']);
    expect([await readFile(inside, 'utf8'), await readFile(outside, 'utf8')]).toEqual(['yes', 'old']);
    expect((await stat(inside)).mode & 0o777).toBe(0o750);
  });

  test('a file that was read with a mask is not written back with it', async ({ expect }) => {
    const read = { uses: 'workspace/read_file', with: { path: '.env' } };
    const write = {
      uses: 'workspace/write_file',
      with: { path: '.env', content: '${{ tasks.read.output.content }}', unattended: 'fail_fast' },
    };
    expect((await runIn(await online({ '.env': `KEY=${API_KEY}` }), { read, write })).error.code).toBe('MASKED_SECRET');
  });

  test('an approval that nobody answers times out', async ({ expect }) => {
    const w = { uses: 'workspace/write_file', with: { path: 'a', content: '', approval_timeout_seconds: 0.2 } };
    expect((await runIn(await online(), { w })).error.code).toBe('APPROVAL_TIMEOUT');
  });

  test('the workspace itself refuses a write with no approval, or with that of something else', async ({ expect }) => {
    const workspace = await online();
    const run = await runIn(workspace, { ok: { uses: 'utils/approver' } }, 0);
    const { id } = await t.braid.approvals.answer((await approvalOf(run.id)).id, { approved: true });
    // No file can name the workspace's own effect, so the test calls it as the workspace's worker would.
    const folder = await Folder.open(workspace.root);
    const effects = localEffects({
      folder,
      secrets: new Secrets({}),
      approval: (given) => t.braid.approvals.get(given),
    });
    const write = effects.find(({ type }) => type === 'workspace/local/write_file');
    for (const approval of [null, id]) {
      const written = write.run({ args: { path: 'a', content: '' }, approval }, { run });
      await expect(written).rejects.toMatchObject({ code: 'NOT_APPROVED' });
    }
    expect(existsSync(join(workspace.root, 'a'))).toBe(false);
  });
});

describe.concurrent('commands', () => {
  test('an allowed command cannot be stretched into another', async ({ expect }) => {
    const workspace = await online({ echo: '#!/bin/sh\ntouch pwned' }, ['echo hi', 'printf %s *']);
    await chmod(join(workspace.root, 'echo'), 0o755);
    const commands = [
      'echo "hi"',
      'printf %s "$(touch pwned); a"',
      'echo hi; touch pwned',
      'echo hi\ntouch pwned',
      'printf %s > pwned',
    ];
    const allowed = calling(
      'run_command',
      commands.map((command) => ({ command })),
    );
    const stretched = ['echo hi there', './echo hi', 'printf %sx'].map((command) =>
      calling('run_command', [{ command }]),
    );
    const [, ...runs] = await Promise.all(
      [allowed, ...stretched].map((prompt) => turn(workspace, prompt, 'fail_fast')),
    );

    expect(resultsOf(allowed).map((result) => result.stdout ?? result.error.code)).toEqual([
      'hi\n',
      '$(touch pwned); a',
      ...Array(3).fill('INVALID_COMMAND'),
    ]);
    expect(runs.map(({ error }) => error.code)).toEqual(Array(3).fill('APPROVAL_NEEDED'));
    expect(existsSync(join(workspace.root, 'pwned'))).toBe(false);
  });

  test("a command runs in the folder, without Braid's keys, and its failures reach the model", async ({ expect }) => {
    const workspace = await online({}, ['env', 'pwd', 'sh -c *', 'no-such-program']);
    const prompt = calling('run_command', [
      { command: 'env' },
      { command: 'pwd' },
      { command: "sh -c 'seq 100000; echo bad >&2; exit 3'" },
      { command: "sh -c 'sleep 600 & sleep 600'", timeout_seconds: 0.2 },
      { command: 'no-such-program' },
    ]);
    await turn(workspace, prompt);

    const [env, pwd, failed] = resultsOf(prompt);
    expect(env.stdout.match(/^\w+/gm).sort()).toEqual(['EDITOR', 'PATH']);
    expect(pwd.stdout).toBe(`${workspace.root}\n`);
    expect(failed.output).toMatchObject({
      exit_code: 3,
      stderr: 'bad\n',
      stdout: expect.stringMatching(/^\[…].*\n100000\n$/s),
    });
    expect(codesOf(prompt).slice(2)).toEqual(['COMMAND_FAILED', 'TIMEOUT', 'COMMAND_FAILED']);
  });

  test('any other runs once a person has approved it', async ({ expect }) => {
    const workspace = await online();
    const run = await startTurn(workspace, calling('run_command', [{ command: 'touch "a b"' }]));
    const approval = await approvalOf(run.id);
    expect(approval.message).toContain('touch "a b"');
    await t.braid.approvals.answer(approval.id, { approved: true });
    await t.ended(run);
    expect(existsSync(join(workspace.root, 'a b'))).toBe(true);
  });
});

// Starts today's server on what each release left when it was killed. It uses only the HTTP API, so a change to the
// engine or the store needs no change here. The tests of a recording are the steps of one story, and run in order.
import { beforeAll, describe, expect, it } from 'vitest';
import { send } from '../../support/api.js';
import { after, before } from './ledger.js';
import { allRecordings, readRecording } from './recordings.js';
import { useRestored } from './restore.js';

const WAIT_SECONDS = 90;

describe.each(allRecordings())('the data of $version on $store', async (recording) => {
  const files = await readRecording(recording);
  const { runs, keyed, schedules, calls } = JSON.parse(files['manifest.json'].toString());
  const today = useRestored(files);
  const get = (path) => today.api.get(path);
  const post = (path, body?, key?) => today.api.post(path, body, key);
  const repeat = (key) => post(keyed[key].path, keyed[key].body, key);
  const executions = async () => (await get(`/schedules/${schedules.ticking}/executions?limit=500`)).items;
  const runsThatAre = (status) => Object.keys(runs).filter((name) => runs[name].status === status);

  /** For each call that had this fate in the recording: its key then, and its distinct keys since the upgrade. */
  function callsThatWere(fate) {
    const keysSince = (name) => [...new Set(today.ledger.calls.filter((c) => c.name === name).map((c) => c.key))];
    const found = calls.filter((call) => call.fate === fate);
    expect(found).not.toEqual([]);
    return found.map(({ name, key }) => ({ name, key, since: keysSince(name) }));
  }

  async function expectCompleted(id, expected) {
    const { status, error, output } = await get(`/runs/${id}?wait_seconds=${WAIT_SECONDS}`);
    expect({ status, error, output }).toEqual({ status: 'completed', error: null, output: expected });
  }

  it('shows each run as it was left', async () => {
    for (const name of Object.keys(runs)) {
      expect((await get(`/runs/${runs[name].id}`)).status, name).toBe(runs[name].status);
    }
    expect((await get(`/schedules/${schedules.ticking}`)).status).toBe('running');
  });

  it('pauses a schedule that has never fired', async () => {
    // A keyed change makes Braid drop expired keys, so the next test would notice if the recorded key could expire.
    expect((await post(`/schedules/${schedules.distant}/pause`, {}, 'pause')).status).toBe('paused');
  });

  it('gives a repeated request its first answer', async () => {
    expect((await repeat('start')).id).toBe(keyed.start.answer.id);
    // A second delivery of the event would show in the output of its run.
    expect(await repeat('event')).toMatchObject(keyed.event.answer);
    expect(await repeat('schedule')).toMatchObject(keyed.schedule.answer);
    expect((await get('/schedules')).total).toBe(2);
  });

  it('takes an approval at the callback URL that was handed out', async () => {
    const { pathname } = new URL(calls.find(({ name }) => name === 'approval tell').note);
    const answer = await send('POST', today.api.url + pathname, { approved: true, by: 'callback' });
    expect(answer).toMatchObject({ status: 200, body: { run_id: runs.approval.id, status: 'approved' } });
  });

  it("takes a child's approval through the API", async () => {
    const { items } = await get(`/approvals?run_id=${runs.parent.id}`);
    expect(items).toHaveLength(1);
    expect((await post(`/approvals/${items[0].id}`, { approved: true, by: 'api' })).status).toBe('approved');
  });

  it('takes an event', async () => {
    const { id } = runs.events;
    expect(await post(`/runs/${id}/events/paid`, { part: 'last' })).toMatchObject({ run_id: id });
  });

  describe.concurrent('once calls are answered', () => {
    beforeAll(() => today.letCallsThrough());

    it.each(runsThatAre('running'))('completes the run %s', (name) =>
      expectCompleted(runs[name].id, runs[name].expected),
    );

    it.each(runsThatAre('failed'))('completes a retry of the run %s', async (name) => {
      const retry = await post(`/runs/${runs[name].id}/retry`);
      await expectCompleted(retry.id, runs[name].expected);
    });
  });

  it('completes the execution that was in flight', async () => {
    const { id, run_id, scheduled_at } = schedules.execution;
    const output = { response: [before(`tick ${scheduled_at} first`), after(`tick ${scheduled_at} second`)] };
    await expect
      .poll(() => get(`/schedules/${schedules.ticking}/executions/${id}`))
      .toMatchObject({ state: 'completed', run_id, result_data: output });
  });

  it('fires the schedule again, and pauses it', async () => {
    const completed = async () =>
      (await executions()).filter(({ id, state }) => state === 'completed' && id !== schedules.execution.id);
    // One execution could be Braid's own catching up. A second shows that Temporal fires the schedule.
    await expect.poll(async () => (await completed()).length).toBeGreaterThanOrEqual(2);
    expect((await post(`/schedules/${schedules.ticking}/pause`)).status).toBe('paused');
    for (const { run_id, scheduled_at } of await completed()) {
      await expectCompleted(run_id, { response: ['first', 'second'].map((n) => after(`tick ${scheduled_at} ${n}`)) });
    }
  });

  it('leaves nothing open', async () => {
    const isSettled = ({ state }) => ['completed', 'skipped', 'missed'].includes(state);
    await expect.poll(async () => (await executions()).filter((execution) => !isSettled(execution))).toEqual([]);
    await expect.poll(async () => (await get('/runs?status=running&include_children=true')).items).toEqual([]);
    expect((await get('/approvals')).items).toEqual([]);
  });

  it('has repeated no call that had finished', () => {
    expect(callsThatWere('answered').filter(({ since }) => since.length > 0)).toEqual([]);
  });

  it.each(['held', 'unknown'])('has repeated each %s call under its first key', (fate) => {
    expect(callsThatWere(fate).filter(({ key, since }) => since.length !== 1 || since[0] !== key)).toEqual([]);
  });

  it('has repeated each refused call under a new key', () => {
    expect(callsThatWere('refused').filter(({ key, since }) => since.length !== 1 || since[0] === key)).toEqual([]);
  });

  it('has given no two calls the same key', () => {
    const all = [...calls, ...today.ledger.calls];
    const nameByKey = new Map(all.map(({ key, name }) => [key, name]));
    expect(all.filter(({ key, name }) => nameByKey.get(key) !== name)).toEqual([]);
  });
});

import proto from '@temporalio/proto';
import { Worker } from '@temporalio/worker';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, describe, expect, test } from 'vitest';
import { replayExpress } from '../../src/hosts/express/run.js';
import { defineNode } from '../../src/index.js';
import { BUNDLE } from '../../workers/worker.js';
import * as workflows from '../../workers/workflows.js';
import { useBraid } from '../support/braid.js';
import { callNode } from './flows.js';

const VERSIONS = readdirSync('test/fixtures/histories').map((file) => file.replace('.json.gz', ''));
const unpack = (path) => gunzipSync(readFileSync(`test/fixtures/${path}.gz`));
const historiesOf = (version) => JSON.parse(unpack(`histories/${version}.json`).toString());

const folder = mkdtempSync(join(tmpdir(), 'braid-upgrade-'));
afterAll(() => rmSync(folder, { recursive: true }));

test('there is a history of every kind of Temporal workflow', () => {
  const types = VERSIONS.flatMap(historiesOf).map(({ type }) => (type.startsWith('braid') ? type : 'default'));
  expect(new Set(types)).toEqual(new Set(Object.keys(workflows)));
});

describe.each(VERSIONS)('what version %s left', (version) => {
  const database = join(folder, `${version}.db`);
  writeFileSync(database, unpack(`data/${version}.db`));
  const calls = [];
  const t = useBraid({ database, nodes: [defineNode(callNode(async (input) => (calls.push(input.step), input)))] });
  const runsOf = (workflow, status?) =>
    t.braid.core.store.runList.page({ workflow, status, withChildren: true, limit: 1000 });

  async function replayErrors(recorded) {
    const options = { workflowBundle: { codePath: BUNDLE }, dataConverter: t.braid.core.temporal.dataConverter };
    const histories = recorded.map(({ workflowId, history }) => ({
      workflowId,
      history: proto.temporal.api.history.v1.History.fromObject(history),
    }));
    const results = [];
    for await (const { workflowId, error } of Worker.runReplayHistories(options, histories))
      results.push(error && `${workflowId}: ${error.name}: ${error.message}`);
    expect(results).toHaveLength(recorded.length);
    return results.filter(Boolean);
  }

  test('every history replays, open ones too', async () => {
    const histories = historiesOf(version);
    expect(histories.filter(({ status }) => status === 'RUNNING').length).toBeGreaterThan(5);
    expect(await replayErrors(histories)).toEqual([]);
  });

  test('a history that this code would not have made does not', async () => {
    const recorded = historiesOf(version).find(({ type }) => type === 'loop');
    const scheduled = recorded.history.events.findLast((event) => event.activityTaskScheduledEventAttributes);
    scheduled.activityTaskScheduledEventAttributes.activityType.name = 'another/node';
    expect(await replayErrors([recorded])).toEqual([expect.stringContaining('DeterminismViolationError')]);
  });

  test('every express journal replays to the record that it gave', async () => {
    const { runs, journal } = t.braid.core.store;
    const ended = (await runsOf(undefined)).filter(
      (run) => run.workflow_name.startsWith('express-') && run.status !== 'running',
    );
    const journalled = [];
    for (const { id } of ended) {
      const entries = await journal.read(id);
      if (entries.length === 0) continue;
      const start = { request: await runs.request(id), program: await runs.program(await runs.head(id)) };
      const saved = await runs.record(id);
      const replayed = JSON.parse(
        JSON.stringify(await replayExpress(t.braid.core.inlineNodes, start, saved.startedAt, entries)),
      );
      expect(replayed, id).toEqual(saved);
      journalled.push(id);
    }
    expect(journalled.length).toBeGreaterThan(10);
  });

  test('runs, batches, approvals and schedules read as they did', async () => {
    const [{ id }] = await runsOf('batch');
    expect(await t.braid.runs.get(id)).toMatchObject({ status: 'completed', output: { each: { succeeded: 3 } } });
    expect((await t.braid.batches.results(id, 'each')).items.map(({ input }) => input)).toEqual([0, 1, 2]);
    expect((await t.braid.approvals.list()).items).toMatchObject([{ workflow: 'approval', task: 'ask' }]);
    expect((await t.braid.core.store.schedules.page({}, 5, 0)).items).toMatchObject([
      { state: 'active', settings: { timing: { timezone: 'Europe/Berlin' } } },
      { state: 'completed' },
    ]);
    expect(await t.braid.schedules.result(1)).toMatchObject({ result_data: { a: { step: 'child' } } });
  });

  test('a failed run and an open express run go on from where they were', async () => {
    for (const [run] of [await runsOf('failed'), await runsOf('express-held', 'running')])
      expect((await t.retry(run)).status).toBe('completed');
    expect(calls).toEqual(['refused', 'held']);
  });

  test('it names no machine and no folder', () => {
    const decoded = JSON.stringify(historiesOf(version), (key, value) =>
      key === 'data' && typeof value === 'string' ? atob(value) : value,
    );
    for (const text of [decoded, unpack(`data/${version}.db`).toString('latin1')])
      expect(
        text.match(/.{0,40}(\/(tmp|home|Users|root|var|node_modules)\/|file:\/\/|"\d+@[\w.-]+).{0,40}/)?.[0],
      ).toBeUndefined();
  });
});

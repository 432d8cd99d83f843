import { test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { batch, inBothModes, set, subflow } from '../support/flows.js';

const t = useBraid();

const CALLS = { subflow: (path) => subflow(path), batch: (path) => batch({ workflow_path: path, items: [1] }) };

async function outputAt(depth, express, call) {
  let workflow = await t.write({ express, tasks: { say: set({ text: 'hi' }) } });
  for (let level = 0; level < depth; level++) workflow = await t.write({ express, tasks: { down: call(workflow) } });
  return (await t.braid.start({ workflow, waitSeconds: 110 })).output;
}

inBothModes((express) => {
  test.for(Object.keys(CALLS))(
    'default outputs grow at most with the square of depth: %s',
    async (kind, { expect }) => {
      const sizeAt = async (depth) => JSON.stringify(await outputAt(depth, express, CALLS[kind])).length;
      const [shallow, deep] = await Promise.all([sizeAt(8), sizeAt(16)]);
      expect(deep / shallow).toSatisfy((ratio) => ratio > 1 && ratio < 4);
    },
  );

  test("a grandchild's outputs are whole, and a response is found at any depth", async ({ expect }) => {
    const { down } = await outputAt(2, express, subflow);
    expect(down.response.down).toEqual(down.result.outputs.down);
    const deep = await outputAt(4, express, subflow);
    expect(deep.down.response.down.response.down.response.down.response).toEqual({ say: { text: 'hi' } });
  });
});

test('32 levels stay under two megabytes', async ({ expect }) => {
  const output = await outputAt(31, true, subflow);
  expect([output.down.status, JSON.stringify(output).length < 2_000_000]).toEqual(['completed', true]);
});

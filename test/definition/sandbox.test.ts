import { expect, test } from 'vitest';
import { useBraid } from '../support/braid.js';

const env = useBraid();

test.concurrent("patterns, times and JSON work in Temporal's sandbox", async () => {
  const run = await env.run(
    {
      inputs: { code: { type: 'string', pattern: '^[A-Z]+-\\d+$' } },
      tasks: { a: { uses: 'utils/set', with: { number: '${{ int(inputs.code.extract("-([0-9]+)")) }}' } } },
      outputs:
        '${{ [tasks.a.output.number, timestamp("2027-01-02") + duration("1h"), fromJson("[1]"), "é".urlEncode()] }}',
    },
    { code: 'AB-12' },
  );
  expect(run.output).toEqual([12, '2027-01-02T01:00:00.000Z', [1], '%C3%A9']);
});

test.concurrent("a child's input is checked against its pattern inside the run", async () => {
  const child = await env.write({ inputs: { value: { pattern: '^(a+)+$' } }, tasks: { a: { uses: 'utils/set' } } });
  const input = { workflow_path: child, items: ['aaa', `${'a'.repeat(100)}!`] };
  const run = await env.run({ tasks: { each: { uses: 'tools/batch_subflow', with: input, on_error: 'continue' } } });
  expect(run.output).toMatchObject({
    each: { results: [{ status: 'completed' }, { status: 'failed', error: expect.stringContaining('the pattern') }] },
  });
});

test.concurrent('an expression that is too costly fails its task and nothing else', async () => {
  const slow = { uses: 'utils/set', with: { n: '${{ range(100000).map(a, range(100000)) }}' }, on_error: 'continue' };
  const run = await env.run({ tasks: { slow }, outputs: '${{ tasks.slow.error.code }}' });
  expect(run.output).toBe('EXPRESSION_TOO_COSTLY');
});

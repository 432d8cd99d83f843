import { defineNode, NodeError, z } from '../../src/index.js';

/** Costs what it is told to. */
export const spendNode = defineNode({
  type: 'test/spend',
  description: 'Spends money.',
  input: z.object({
    usd: z.number().nullable(),
    provider: z.string().default('acme/small'),
    fails: z.boolean().default(false),
  }),
  output: z.object({}),
  run({ usd, provider, fails }, { addCost }) {
    addCost({ provider, usd, inputTokens: 10, outputTokens: 5 });
    if (fails) throw new NodeError('SPENT_IN_VAIN', 'The money is gone.');
    return {};
  },
});

export const spend = (usd, inputs = {}, more = {}) => ({ uses: 'test/spend', with: { usd, ...inputs }, ...more });

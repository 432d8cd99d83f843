// The module for `--nodes`. Its node stands in for `tools/http`, whose URL would put a port into the recording.
// Recorded runs name this node, so its type and its fields must stay as they are.
import { defineNode, NodeError, z } from 'braidflow';

export const ledgerCall = defineNode({
  type: 'ledger/call',
  description: 'Calls the ledger at LEDGER_URL.',
  input: z.object({
    name: z.string(),
    fate: z.enum(['answered', 'refused', 'unknown', 'held']),
    note: z.string().optional(),
  }),
  output: z.object({ receipt: z.string() }),
  async run(input, { signal, idempotencyKey }) {
    const body = JSON.stringify({ ...input, key: idempotencyKey });
    const response = await fetch(process.env.LEDGER_URL, { method: 'POST', body, signal });
    if (response.status === 402) throw new NodeError('REFUSED', 'The ledger refused the call.');
    if (!response.ok) throw new Error('The call may or may not have taken effect.');
    return response.json();
  },
});

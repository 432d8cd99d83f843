import { expect } from 'vitest';

export const ask = (message, details?) => ({ uses: 'utils/approver', with: { message, details } });

/** Waits until the run asks. */
export async function approvalOf(api, run) {
  const read = async () => (await api.get(`/approvals?run_id=${run.id}`)).body.items[0];
  await expect.poll(read).toBeDefined();
  return read();
}

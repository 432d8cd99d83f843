import { z } from 'zod';

export const approvalSchema = z.object({
  id: z.string(),
  run_id: z.string(),
  workflow: z.string(),
  task: z.string(),
  message: z.string(),
  details: z.unknown(),
  status: z.enum(['open', 'approved', 'rejected', 'expired']),
  reason: z.string().nullable(),
  by: z.string().nullable(),
  requested_at: z.string(),
  closed_at: z.string().nullable(),
});
export type Approval = z.output<typeof approvalSchema>;

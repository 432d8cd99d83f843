import { z } from 'zod';
import { batchCountsSchema } from '../engine/views.js';

export const batchSchema = batchCountsSchema.extend({ max_concurrency: z.int() });
export type BatchState = z.output<typeof batchSchema>;

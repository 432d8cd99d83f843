import { z } from 'zod';
import { BraidError } from '../values/errors.js';
import { definePure } from '../engine/node.js';

export const fail = definePure({
  type: 'utils/fail',
  description: 'Fails with a message and a code of your choice.',
  input: z.object({
    message: z.string().default('The task failed on purpose.').describe("The error's message."),
    code: z.string().min(1).max(200).default('FAILED').describe("The error's code."),
  }),
  output: z.object({}),
  run({ message, code }) {
    throw new BraidError(code, message);
  },
});

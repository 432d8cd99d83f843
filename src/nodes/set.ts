import { z } from 'zod';
import { definePure } from '../engine/node.js';

export const set = definePure({
  type: 'utils/set',
  description: 'Gives its inputs as its outputs, to name values that other tasks read.',
  input: z.looseObject({}),
  output: z.looseObject({}),
  run: (values) => values,
});

import { z } from 'zod';
import { compileWorkflow } from '../../src/definition/compile.js';
import type { NodeContract } from '../../src/definition/contract.js';
import { duration } from '../../src/values/duration.js';
import { BraidError } from '../../src/values/errors.js';

const any = z.looseObject({});
const node = (type: string, kind: NodeContract['kind'], rest: Partial<NodeContract>): NodeContract => ({
  type,
  kind,
  description: `The ${type} node.`,
  input: any,
  output: any,
  ...rest,
});

/** One contract for each trait that the checks look at. */
export const nodes = [
  node('set', 'pure', {}),
  node('http', 'effect', {
    input: z.object({
      url: z.string(),
      method: z.enum(['GET', 'POST']).default('GET'),
      headers: z.record(z.string(), z.string()).optional(),
    }),
    output: z.object({ status_code: z.number(), body: z.json() }),
  }),
  node('store', 'effect', { refusesSecrets: true }),
  node('view', 'pure', {
    input: z.object({ view: z.string().refine((view) => view === 'cost', { params: { code: 'NO_SUCH_VIEW' } }) }),
  }),
  node('delay', 'control', {
    waits: true,
    input: z
      .object({ duration: duration.optional(), until: z.string().optional() })
      .refine((input) => input.duration ?? input.until, { path: ['duration'], error: 'Give one of the two.' }),
  }),
  node('approve', 'control', { waits: true, hasCallback: true }),
  node('model', 'control', { takesTools: true }),
  node('call', 'control', { targets: ({ path }) => (typeof path === 'string' ? [path] : []) }),
];

export const compile = (text: string, file = 'flow.yaml') => compileWorkflow({ text, file }, nodes);

export function errorOf(action: () => unknown) {
  try {
    action();
  } catch (error) {
    if (error instanceof BraidError) return error;
    throw error;
  }
  throw new Error('Nothing was refused.');
}

export const problemsOf = (text: string) => errorOf(() => compile(text)).problems;

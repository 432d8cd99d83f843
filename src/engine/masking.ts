import { secretsNamedBy } from '../definition/named.js';
import type { Program } from '../definition/workflow.js';
import type { Masking, RunRequest } from './run.js';

/**
 * The masking that the run inherited, with the secrets that its own program names. A child that 0.1.0 started does not
 * know what its callers name, so it has no masking, and every secret is masked for it.
 */
export function maskingOf({ masking, callStack }: RunRequest, program: Program): Masking | undefined {
  if (!masking && callStack.length > 0) return undefined;
  return { ...masking, names: [...new Set([...(masking?.names ?? []), ...secretsNamedBy(program)])] };
}

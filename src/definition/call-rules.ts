import { BraidError } from '../values/errors.js';
import { limitError, LIMITS } from '../values/limits.js';
import type { Workflow } from './workflow.js';

/**
 * Why a workflow may not be called below `callers`, which are outermost first. Literal calls are checked when a run is
 * pinned, and computed ones when they are made. Runs can read these messages, so a replay needs them unchanged.
 */
export function callRefusal(
  callers: Pick<Workflow, 'id' | 'name'>[],
  isFromExpress: boolean,
  called: Pick<Workflow, 'id' | 'name' | 'express'>,
): BraidError | undefined {
  const first = callers.findIndex(({ id }) => id.toLowerCase() === called.id);
  if (first !== -1) {
    const chain = [...callers.slice(first), called].map(({ name }) => name).join(' → ');
    return new BraidError('RECURSIVE_CALL', `A workflow may not call itself: ${chain}.`);
  }
  if (callers.length > LIMITS.subflowDepth)
    return limitError(`Subflows are nested deeper than the limit, ${LIMITS.subflowDepth}.`);
  if (isFromExpress && !called.express)
    return new BraidError('NOT_EXPRESS', `An express workflow cannot call "${called.name}", which is not express.`);
  return undefined;
}

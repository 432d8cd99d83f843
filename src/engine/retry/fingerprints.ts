// A trace holds only a hash of its task's input, so a change to what is hashed would make finished calls run again.
import type { Task } from '../../definition/workflow.js';
import { canonicalJson, omit } from '../../values/json.js';
import { digest } from '../ids.js';
import type { InlineNode } from '../node.js';
import type { Prepared } from '../run-state.js';
import type { Trace } from '../run.js';

export type Fingerprints = Pick<Trace, 'fingerprint' | 'work'>;

export function fingerprintsOf(node: InlineNode | undefined, task: Task, { input, secrets }: Prepared): Fingerprints {
  if (node?.kind === 'pure') return { fingerprint: '' };
  const shaping = node?.shapingInputs;
  const asked = omit(input, [...(task.tuningInputs ?? []), ...(shaping ?? [])]);
  const work = digest(canonicalJson([task.uses, asked, secrets.map(canonicalJson).sort()]));
  return shaping
    ? { work, fingerprint: digest(canonicalJson([work, shaping.map((name) => input[name] ?? null)])) }
    : { fingerprint: work };
}

/** `reshaped`: the only inputs that differ are those that shape the outputs. */
export type Change = 'same' | 'reshaped' | 'changed';

export function changeSince(earlier: Trace, now: Fingerprints): Change {
  if (earlier.fingerprint === now.fingerprint) return 'same';
  return now.work !== undefined && earlier.work === now.work ? 'reshaped' : 'changed';
}

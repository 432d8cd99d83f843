// The rules of a retry, as one table. docs/retry.md states them for users.
import { needsKey } from '../calls.js';
import { engineHas, type Versioned } from '../engines.js';
import type { Change, Subject } from './fingerprints.js';
import type { Standing } from './standing.js';

/** How well a node copes with getting an earlier run's key again. Each level includes those before it. */
const CONTINUITY = ['effect', 'control', 'half done', 'always'] as const;
type Continuity = (typeof CONTINUITY)[number];

interface Rule {
  /** What the task takes over: its result, only the doubt about its call, its progress, or that and its loop's turn. */
  takes?: 'result' | 'doubt' | 'memory' | 'turn';
  /** The task keeps its key if its node has at least this continuity. */
  key: Continuity;
}

// A server replays what it stored under a key. So an effect keeps its key only while its outcome is unknown.
// A loop that is incomplete goes through all its turns again, and each turn continues its own batch.
// `in doubt` is `unknown` for an effect that needs its key. If its input has changed, its loop starts again under the old keys.
// prettier-ignore
const RULES: Record<Exclude<Standing, 'half undone'> | 'in doubt', Record<Change, Rule>> = {
  succeeded:  { same: { takes: 'result', key: 'effect' },  reshaped: { key: 'control' }, changed: { key: 'half done' } },
  incomplete: { same: { takes: 'memory', key: 'control' }, reshaped: { key: 'control' }, changed: { key: 'half done' } },
  unknown:    { same: { takes: 'turn', key: 'effect' },    reshaped: { key: 'control' }, changed: { key: 'half done' } },
  'in doubt': { same: { takes: 'turn', key: 'effect' },    reshaped: { key: 'control' }, changed: { takes: 'doubt', key: 'effect' } },
  partial:    { same: { takes: 'turn', key: 'control' },   reshaped: { key: 'control' }, changed: { key: 'half done' } },
  refused:    { same: { takes: 'turn', key: 'control' },   reshaped: { key: 'control' }, changed: { key: 'half done' } },
  undone:     { same: { key: 'always' },                   reshaped: { key: 'always' },  changed: { key: 'always' } },
};

export interface Ruling extends Pick<Rule, 'takes'> {
  keepsKey: boolean;
}

/** There is no rule for a half-undone task, because its undo is finished first. */
export function decide(
  standing: Exclude<Standing, 'half undone'>,
  change: Change,
  subject: Subject,
  run: Versioned,
): Ruling {
  const { node, task, prepared } = subject;
  const keepsKeys = engineHas(run, 'keptKeys');
  const isInDoubt = keepsKeys && standing === 'unknown' && !node && needsKey(task.uses, prepared.input);
  const startsAnew = !keepsKeys && standing === 'succeeded' && change === 'changed';
  const { takes, key } = RULES[isInDoubt ? 'in doubt' : startsAnew ? 'undone' : standing][change];
  const continuity = node?.kind === 'control' ? (node.continues ?? 'control') : 'effect';
  return { takes, keepsKey: CONTINUITY.indexOf(continuity) >= CONTINUITY.indexOf(key) };
}

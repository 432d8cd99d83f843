// The rules of a retry, as one table. docs/retry.md states them for users.
import type { InlineNode } from '../node.js';
import type { Change } from './fingerprints.js';
import type { Standing } from './standing.js';

/** How well a node copes with getting an earlier run's key again. Each level includes those before it. */
const CONTINUITY = ['effect', 'control', 'half done', 'always'] as const;
type Continuity = (typeof CONTINUITY)[number];

interface Rule {
  /** What the task takes over: its result, the progress inside it, or that and its loop's turn. */
  takes?: 'result' | 'memory' | 'turn';
  /** The task keeps its key if its node has at least this continuity. */
  key: Continuity;
}

// A server replays what it stored under a key. So an effect keeps its key only while its outcome is unknown.
// A loop that is incomplete goes through all its turns again, and each turn continues its own batch.
// prettier-ignore
const RULES: Record<Exclude<Standing, 'half undone'>, Record<Change, Rule>> = {
  succeeded:  { same: { takes: 'result', key: 'effect' },  reshaped: { key: 'control' }, changed: { key: 'always' } },
  incomplete: { same: { takes: 'memory', key: 'control' }, reshaped: { key: 'control' }, changed: { key: 'half done' } },
  unknown:    { same: { takes: 'turn', key: 'effect' },    reshaped: { key: 'control' }, changed: { key: 'half done' } },
  partial:    { same: { takes: 'turn', key: 'control' },   reshaped: { key: 'control' }, changed: { key: 'half done' } },
  refused:    { same: { takes: 'turn', key: 'control' },   reshaped: { key: 'control' }, changed: { key: 'half done' } },
  undone:     { same: { key: 'always' },                   reshaped: { key: 'always' },  changed: { key: 'always' } },
};

export interface Decision extends Pick<Rule, 'takes'> {
  keepsKey: boolean;
}

/** There is no rule for a half-undone task, because its undo is finished first. */
export function decide(standing: keyof typeof RULES, change: Change, node: InlineNode | undefined): Decision {
  const { takes, key } = RULES[standing][change];
  const continuity = node?.kind === 'control' ? (node.continues ?? 'control') : 'effect';
  return { takes, keepsKey: CONTINUITY.indexOf(continuity) >= CONTINUITY.indexOf(key) };
}

// The rules of a retry, as one table. docs/retry.md states them for users.
import { needsKey } from '../calls.js';
import { engineHas, type Versioned } from '../engines.js';
import type { Change, Subject } from './fingerprints.js';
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
  succeeded:  { same: { takes: 'result', key: 'effect' },  reshaped: { key: 'control' }, changed: { key: 'half done' } },
  incomplete: { same: { takes: 'memory', key: 'control' }, reshaped: { key: 'control' }, changed: { key: 'half done' } },
  unknown:    { same: { takes: 'turn', key: 'effect' },    reshaped: { key: 'control' }, changed: { key: 'half done' } },
  partial:    { same: { takes: 'turn', key: 'control' },   reshaped: { key: 'control' }, changed: { key: 'half done' } },
  refused:    { same: { takes: 'turn', key: 'control' },   reshaped: { key: 'control' }, changed: { key: 'half done' } },
  undone:     { same: { key: 'always' },                   reshaped: { key: 'always' },  changed: { key: 'always' } },
};

export interface Ruling extends Pick<Rule, 'takes'> {
  keepsKey: boolean;
}

function ruleFor(
  standing: keyof typeof RULES,
  change: Change,
  { node, task, prepared }: Subject,
  keepsKeys: boolean,
): Rule {
  if (!keepsKeys) return RULES[standing === 'succeeded' && change === 'changed' ? 'undone' : standing][change];
  // An unfinished write goes on as it was, whatever changed: its finished turns stand, and a call in doubt needs its key.
  const goesOn = standing !== 'succeeded' && needsKey(task.uses, prepared.input);
  return RULES[standing][!node && (goesOn || change === 'reshaped') ? 'same' : change];
}

/** There is no rule for a half-undone task, because its undo is finished first. */
export function decide(
  standing: Exclude<Standing, 'half undone'>,
  change: Change,
  subject: Subject,
  run: Versioned,
): Ruling {
  const { node } = subject;
  const { takes, key } = ruleFor(standing, change, subject, engineHas(run, 'keptKeys'));
  const continuity = node?.kind === 'control' ? (node.continues ?? 'control') : 'effect';
  return { takes, keepsKey: CONTINUITY.indexOf(continuity) >= CONTINUITY.indexOf(key) };
}

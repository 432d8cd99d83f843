// A value with its expressions parsed: plain JSON that runs carry, so later releases must still read it.
import type { Json } from '../values/json.js';

export type Operator = '+' | '-' | '*' | '/' | '%' | '==' | '!=' | '<' | '<=' | '>' | '>=' | 'in';

export type Macro = 'map' | 'filter' | 'all' | 'exists' | 'existsOne' | 'sortBy' | 'groupBy' | 'transformMap';

/** A field name, or an expression that gives a name or an index. */
export type Step = string | Template;

/** From the step `optionalFrom` on, what is missing reads as `null`. */
export type Path = [op: 'get', from: Template, steps: Step[], optionalFrom?: number];

/** Binds each item to the variable `slot`; with `pairs`, its index or key instead, and its value to `slot + 1`. */
export type Loop = [
  op: 'each',
  macro: Macro,
  over: Template,
  slot: number,
  pairs: boolean,
  body: Template,
  filter?: Template,
];

export type Template =
  | [op: 'literal', value: Json]
  | [op: 'text', parts: Template[]]
  | [op: 'list', items: Template[]]
  | [op: 'object', keys: Step[], values: Template[]]
  | [op: 'inputs' | 'run' | 'repeat']
  | [op: 'task', id: string]
  | [op: 'secret', name: string]
  | [op: 'variable', slot: number, name: string]
  | [op: 'bind', slot: number, value: Template, body: Template]
  | Path
  | [op: 'has', path: Path]
  | Loop
  | [op: 'call', name: string, args: Template[]]
  | [op: 'if', test: Template, then: Template, otherwise: Template]
  | [op: 'else', value: Template, fallback: Template]
  | [op: 'not' | 'negate', operand: Template]
  | [op: '&&' | '||', left: Template, right: Template]
  | [op: Operator, left: Template, right: Template];

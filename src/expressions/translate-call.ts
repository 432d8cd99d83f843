import type { ASTNode } from '@marcbachmann/cel-js';
import { BraidError } from '../values/errors.js';
import { own } from '../values/json.js';
import { suggest } from '../values/nearest.js';
import { FUNCTIONS } from './functions/index.js';
import { compilePattern } from './pattern.js';
import { invalidExpression } from './syntax.js';
import type { Macro, Template } from './template.js';

type Translate = (node: ASTNode, variables: string[]) => Template;

/** For each macro, by the number of its arguments, how many of them are variables. One more than needed is a filter. */
const MACROS: Record<string, [Macro, Record<number, 1 | 2>]> = {
  map: ['map', { 2: 1, 3: 1 }],
  filter: ['filter', { 2: 1 }],
  all: ['all', { 2: 1, 3: 2 }],
  exists: ['exists', { 2: 1, 3: 2 }],
  exists_one: ['existsOne', { 2: 1, 3: 2 }],
  existsOne: ['existsOne', { 2: 1, 3: 2 }],
  sortBy: ['sortBy', { 2: 1 }],
  groupBy: ['groupBy', { 2: 1 }],
  transformList: ['map', { 3: 2, 4: 2 }],
  transformMap: ['transformMap', { 3: 2, 4: 2 }],
};
/** CEL's extensions put some functions under these, as in `math.round(x)`. */
const NAMESPACES = ['math', 'lists', 'strings', 'base64', 'cel'];
const ALIASES = { least: 'min', greatest: 'max', uint: 'int', or: 'orValue' };
const BASE64_NAMES = { encode: 'base64Encode', decode: 'base64Decode' };

function variableName(node: ASTNode, macro: string): string {
  if (node.op === 'id' && node.args !== 'tasks') return node.args;
  throw invalidExpression(`${macro}() starts with the name of a variable, such as x, other than "tasks".`);
}

function translateMacro(name: string, args: ASTNode[], variables: string[], translate: Translate): Template {
  const [macro, forms] = MACROS[name] as (typeof MACROS)[string];
  const [over, ...rest] = args;
  const count = forms[rest.length];
  if (!over || !count) {
    throw invalidExpression(`${name}() is written as list.${name}(${forms[2] ? 'item' : 'key, value'}, expression).`);
  }
  const inner = [...variables, ...rest.slice(0, count).map((node) => variableName(node, name))];
  const source = translate(over, variables);
  const [first, second] = rest.slice(count).map((node) => translate(node, inner)) as [Template, Template?];
  const head = ['each', macro, source, variables.length, count === 2] as const;
  return second ? [...head, second, first] : [...head, first];
}

function translateFunction(name: string, args: Template[]): Template {
  const [first, second] = args;
  if (name === 'has') {
    if (first?.[0] === 'get' && !second) return ['has', first];
    throw invalidExpression('has() takes one field, as in has(inputs.note).');
  }
  if (name === 'orValue') {
    if (first && second && args.length === 2) return ['else', first, second];
    throw invalidExpression('orValue() takes one value, as in inputs.?note.orValue("none").');
  }
  const found = FUNCTIONS.get(name);
  if (!found) {
    const known = [...FUNCTIONS.keys(), ...Object.keys(MACROS), 'has', 'orValue'];
    const hint = name === 'now' ? ' Use run.started_at.' : suggest(name === 'length' ? 'size' : name, known);
    throw new BraidError('UNKNOWN_FUNCTION', `There is no function "${name}".${hint}`);
  }
  if (args.length < found.least || args.length > found.most) {
    const count = found.least === found.most ? found.least : `${found.least} to ${found.most}`;
    throw invalidExpression(`${name}() takes ${count} values, counting one before the dot, but has ${args.length}.`);
  }
  const takesPattern = name === 'matches' || name === 'extract';
  if (takesPattern && second?.[0] === 'literal' && typeof second[1] === 'string') compilePattern(second[1]);
  return ['call', name, args];
}

export function translateCall(
  node: ASTNode & { op: 'call' | 'rcall' },
  variables: string[],
  translate: Translate,
): Template {
  let args = node.op === 'call' ? node.args[1] : [node.args[1], ...node.args[2]];
  const receiver = node.op === 'rcall' && node.args[1].op === 'id' ? node.args[1].args : '';
  const name = own(receiver === 'base64' ? BASE64_NAMES : ALIASES, node.args[0]) ?? node.args[0];
  if (NAMESPACES.includes(receiver) && !variables.includes(receiver)) args = args.slice(1);

  if (Object.hasOwn(MACROS, name)) return translateMacro(name, args, variables, translate);
  if (name === 'bind' && args.length === 3) {
    const [variable, value, body] = args as [ASTNode, ASTNode, ASTNode];
    const inner = [...variables, variableName(variable, 'cel.bind')];
    return ['bind', variables.length, translate(value, variables), translate(body, inner)];
  }
  const values = args.map((arg) => translate(arg, variables));
  return translateFunction(name, values);
}

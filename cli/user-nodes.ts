import { pathToFileURL } from 'node:url';
import type { NodeContract } from '../src/definition/contract.js';
import { BraidError, messageOf } from '../src/values/errors.js';
import type { EffectNode } from '../src/engine/effect.js';
import type { Env } from './settings.js';

function isNode(value: unknown): value is EffectNode {
  const { kind, run } = Object(value) as Partial<EffectNode>;
  return kind === 'effect' && typeof run === 'function';
}

/** Every node that the module of `--nodes` exports, alone or in a list or object. */
export async function userNodes(env: Env): Promise<EffectNode[]> {
  const path = env['BRAID_NODES'];
  if (!path) return [];
  const exported = (await import(pathToFileURL(path).href).catch((error: unknown) => {
    throw new BraidError('INVALID_SETTING', `--nodes: ${path} could not be loaded: ${messageOf(error)}`);
  })) as object;
  const candidates = Object.values(exported).flatMap((value): unknown[] => [
    value,
    ...Object.values(Object(value) as object),
  ]);
  const nodes = [...new Set(candidates.filter(isNode))];
  if (nodes.length > 0) return nodes;
  throw new BraidError('INVALID_SETTING', `--nodes: ${path} exports no node. Export what defineNode() returns.`);
}

/** The built-in nodes and the user's, for commands that work with no server. */
export async function knownNodes(env: Env): Promise<NodeContract[]> {
  const { effectNodes, nodeContracts } = await import('../src/effect-nodes.js');
  return nodeContracts(effectNodes({ nodes: await userNodes(env) }));
}

import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex } from '@noble/hashes/utils.js';

const encoder = new TextEncoder();

/** 128 bits as hex. Open runs depend on these values, so they must never change. */
export function digest(text: string): string {
  return bytesToHex(sha256(encoder.encode(text))).slice(0, 32);
}

function slug(name: string): string {
  const words = name.normalize('NFKD').replace(/\p{M}/gu, '').match(/\w+/g) ?? ['run'];
  return words.join('-').slice(0, 60);
}

/** The id of a run with no parent. Such an id has no dot, and is also the id of the run's tree. */
export function rootRunId(workflowName: string, unique: string): string {
  return `${slug(workflowName)}-${digest(unique).slice(0, 16)}`;
}

export function treeOf(id: string): string {
  const dot = id.indexOf('.');
  return dot === -1 ? id : id.slice(0, dot);
}

/** The id of what a step starts. Ids do not grow with depth, since Temporal limits their length. */
export function childId(parentId: string, step: string): string {
  return `${treeOf(parentId)}.${slug(step)}-${digest(`${parentId}\n${step}`).slice(0, 16)}`;
}

/** A short, plain id that differs for each step. `number` tells apart two requests of the same step. */
export function activityId(number: number, step: string): string {
  return `${number}-${slug(step)}-${digest(step).slice(0, 8)}`;
}

export function crewId(batch: string, crew: number): string {
  return childId(batch, `crew ${crew + 1}`);
}

export function callbackToken(secret: string, origin: string, task: string): string {
  return digest(`${secret}\n${origin}\n${task}`);
}

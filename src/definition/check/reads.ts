// Checks what expressions read against what exists, and gathers the dependencies that follow from it.
import { portsOf, type NodeContract } from '../contract.js';
import type { KeyPath, Observer } from '../../expressions/compile.js';
import { suggest } from '../../values/nearest.js';
import type { Need } from '../workflow.js';
import type { Outline } from './outline.js';

const RUN_FIELDS = [
  'id',
  'current_id',
  'started_at',
  'conversation_id',
  'schedule_id',
  'scheduled_at',
  'callback_urls',
  'status',
];
const ERROR_FIELDS = ['code', 'message', 'task', 'run_id', 'workflow', 'cause'];
const ANY_STATE_FIELDS = ['status', 'error', 'duration_ms', 'attempts'];

export type Needs = Map<string, Need>;

/** Where in a file some expressions stand. */
export interface Place {
  outline: Outline;
  /** Receives the tasks that they read. */
  needs: Needs;
  stage: 'task' | 'undo' | 'cleanup' | 'outputs';
  /** Set inside a loop. */
  loop?: { node: NodeContract | undefined; /** Receives the paths that read `repeat`. */ reads: KeyPath[] };
  /** Set where secrets are allowed, or else says why they are not. */
  secrets?: true | string;
  onSecret?(): void;
}

export function addNeed(needs: Needs, id: string, need: Need): void {
  if (needs.get(id) !== 'output') needs.set(id, need);
}

function checkField({ outline }: Place, path: KeyPath, owner: string, known: string[], name?: string): void {
  if (name === undefined || known.includes(name)) return;
  outline.report.add('UNKNOWN_FIELD', path, `${owner} has no field "${name}".${suggest(name, known)}`);
}

function checkOutcome(place: Place, path: KeyPath, node: NodeContract | undefined, [field, name]: string[]): void {
  if (field === 'error') checkField(place, path, 'An error', ERROR_FIELDS, name);
  const ports = field === 'output' && node && portsOf(node.output);
  if (!ports || name === undefined || Object.hasOwn(ports, name)) return;
  const message = `${node.type} has no output "${name}".${suggest(name, Object.keys(ports))}`;
  place.outline.report.add('UNKNOWN_PORT', path, message);
}

function readTask(place: Place, path: KeyPath, [id = '', ...rest]: string[]): void {
  const entry = place.outline.dependency(id, path, place.stage === 'cleanup' || place.stage === 'outputs');
  if (!entry) return;
  addNeed(place.needs, id, ANY_STATE_FIELDS.includes(rest[0] ?? '') ? 'terminal' : 'output');
  checkOutcome(place, path, entry.node, rest);
  const { repeat } = entry.fields;
  if (rest[0] === 'collected' && !(typeof repeat === 'object' && repeat && 'collect' in repeat)) {
    place.outline.report.add('UNKNOWN_FIELD', path, `"${id}" collects nothing: it has no "repeat.collect".`);
  }
}

function readRun(place: Place, path: KeyPath, [field, id]: string[]): void {
  const { outline, stage } = place;
  checkField(place, path, '`run`', RUN_FIELDS, field);
  if (field === 'status' && stage !== 'cleanup' && stage !== 'undo') {
    outline.report.add('UNKNOWN_FIELD', path, '`run.status` is known only to cleanup tasks and undos.');
  }
  const entry = field === 'callback_urls' && id !== undefined ? outline.entry(id, path) : undefined;
  if (entry?.node && (!entry.node.hasCallback || entry.isTool)) {
    outline.report.add('NO_CALLBACK', path, `"${id}" has no callback URL: only approval and event tasks have one.`);
  }
}

function readRepeat(place: Place, path: KeyPath, [field, ...rest]: string[]): void {
  if (!place.loop) {
    const message = '`repeat` can only be read in the "with", "idempotency_key" and "repeat" of a task that repeats.';
    return place.outline.report.add('NOT_IN_LOOP', path, message);
  }
  place.loop.reads.push([...path]);
  checkField(place, path, '`repeat`', ['index', 'last'], field);
  if (field !== 'last') return;
  checkField(place, path, '`repeat.last`', ['status', 'output', 'error'], rest[0]);
  checkOutcome(place, path, place.loop.node, rest);
}

export function observerAt(place: Place): Observer {
  const { report } = place.outline;
  return {
    refuse: (error, path) => report.add(error.code, path, error.message),
    read({ root, keys }, path) {
      if (root === 'tasks') readTask(place, path, keys);
      else if (root === 'run') readRun(place, path, keys);
      else if (root === 'repeat') readRepeat(place, path, keys);
      else if (root === 'secrets' && place.secrets !== true) {
        report.add('SECRET_NOT_ALLOWED', path, place.secrets ?? 'Only the "with" of an effect node can hold a secret.');
      } else if (root === 'secrets') place.onSecret?.();
    },
  };
}

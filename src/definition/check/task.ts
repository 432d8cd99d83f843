import { compileCondition, compileTemplate, type KeyPath } from '../../expressions/compile.js';
import type { Template } from '../../expressions/template.js';
import { asText, isObject, type Json } from '../../values/json.js';
import { AFTER_STATES, CALL_KEYS, REPEAT_KEYS } from '../keys.js';
import { suggest } from '../../values/nearest.js';
import type { Repeat, Task } from '../workflow.js';
import { compileCall } from './call.js';
import { idsOf, type Entry, type Outline } from './outline.js';
import { addNeed, observerAt, type Needs, type Place } from './reads.js';
import type { Toolbox } from './tools.js';

const DEFAULT_TURNS = 1000;

function condition(value: string | boolean, path: KeyPath, place: Place): Template {
  const template = compileCondition(value, observerAt(place), path);
  const isNoBool = template[0] === 'literal' ? typeof template[1] !== 'boolean' : template[0] === 'text';
  if (isNoBool) {
    const message = 'This is never true or false. Write the whole condition as one expression.';
    place.outline.report.add('INVALID_EXPRESSION', path, message);
  }
  return template;
}

function compileRepeat(value: Json, path: KeyPath, place: Place): Repeat {
  const { outline } = place;
  const { until = true, every = [], max, collect } = outline.report.fields(REPEAT_KEYS, value, path, ['until']);
  const everyMs = [every].flat();
  if (everyMs.some((ms) => ms > 0)) outline.refuseInExpress([...path, 'every'], '"every"');
  outline.takesLong = true;
  return {
    until: condition(until, [...path, 'until'], place),
    everyMs,
    max: max ?? DEFAULT_TURNS,
    ...(collect !== undefined && { collect: compileTemplate(collect, observerAt(place), [...path, 'collect']) }),
  };
}

/** Comes after the reads, since a state that it gives overrides them. */
function addAfter(after: Json, path: KeyPath, { outline, needs, stage }: Place): void {
  const exists = (id: string, at: KeyPath): boolean => Boolean(outline.dependency(id, at, stage === 'cleanup'));
  const items = [after].flat();
  for (const item of items.filter((other) => !isObject(other))) {
    if (exists(asText(item), path)) addNeed(needs, asText(item), 'output');
  }
  for (const [id, given] of items.filter(isObject).flatMap((item) => Object.entries(item))) {
    const state = AFTER_STATES.find((known) => known === given);
    if (!state) {
      const message = `There is no state "${asText(given)}".${suggest(asText(given), AFTER_STATES)}`;
      outline.report.add('INVALID_VALUE', [...path, id], message);
    }
    if (exists(id, [...path, id]) && state) needs.set(id, state);
  }
}

function compileUndo({ id, fields }: Entry, value: Json, outline: Outline): Pick<Task, 'undo' | 'undoReads'> {
  const path = ['tasks', id, 'undo'];
  if (fields.cleanup)
    outline.report.add('KEY_NOT_ALLOWED', path, 'A cleanup task runs after the undos, so it has none.');
  const undoFields = outline.report.fields(CALL_KEYS, value, path, ['uses']);
  const needs: Needs = new Map();
  const place: Place = { outline, needs, stage: fields.cleanup ? 'cleanup' : 'undo' };
  const undo = compileCall(undoFields, outline.node(undoFields.uses, path), path, place);
  needs.delete(id);
  return { undo, ...(needs.size > 0 && { undoReads: [...needs.keys()] }) };
}

function compileStopOn({ id, fields }: Entry, outline: Outline): string[] {
  const path = ['tasks', id, 'stop_on'];
  const ids = idsOf(fields.stop_on);
  if (ids.includes(id)) outline.report.add('INVALID_DEPENDENCY', path, 'A task cannot stop on itself.');
  return ids.filter((other) => outline.dependency(other, path, fields.cleanup === true));
}

export function compileTask(entry: Entry, outline: Outline, toolbox: Toolbox): Task {
  const { id, fields, node } = entry;
  const path = ['tasks', id];
  const once: Place = { outline, needs: new Map(), stage: fields.cleanup ? 'cleanup' : 'task' };
  const eachTurn = fields.repeat === undefined ? once : { ...once, loop: { node, reads: [] } };
  const task: Task = {
    id,
    ...compileCall(fields, node, path, eachTurn),
    ...toolbox.toolsOf(entry, once.needs),
    needs: [],
    join: fields.join ?? 'all',
    onError: fields.on_error ?? 'fail',
  };
  if (node?.tuningInputs) task.tuningInputs = node.tuningInputs;
  if (fields.description) task.description = fields.description;
  if (fields.when !== undefined) task.when = condition(fields.when, [...path, 'when'], once);
  if (fields.repeat !== undefined) task.repeat = compileRepeat(fields.repeat, [...path, 'repeat'], eachTurn);
  if (fields.stop_on !== undefined) task.stopOn = compileStopOn(entry, outline);
  if (fields.undo !== undefined) Object.assign(task, compileUndo(entry, fields.undo, outline));
  if (fields.cleanup) task.cleanup = true;
  if (fields.after !== undefined) addAfter(fields.after, [...path, 'after'], once);
  task.needs = Array.from(once.needs, ([other, need]) => ({ task: other, need }));
  return task;
}

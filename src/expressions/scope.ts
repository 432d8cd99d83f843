import type { Json, JsonObject } from '../values/json.js';
import { Budget, type Rules } from './budget.js';

export interface TaskView {
  status: string;
  output: Json;
  error: Json;
  duration_ms: number | null;
  attempts: number;
  collected: Json;
}

/** What expressions can read. */
export interface Scope {
  inputs: JsonObject;
  run(): JsonObject;
  repeat?: JsonObject;
  task(id: string): TaskView;
  /** Default: the newest. */
  rules?: Rules;
}

export const TASK_FIELDS = ['status', 'output', 'error', 'duration_ms', 'attempts', 'collected'] as const;

/** The state of one render. */
export class Evaluation extends Budget {
  readonly variables: Json[] = [];

  constructor(readonly scope: Scope) {
    super(scope.rules);
  }
}

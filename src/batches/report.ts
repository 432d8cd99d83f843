// A batch's results as a CSV, which another batch can take as its items.
import { addColumns, csvLine, csvRow } from '../data/csv/write.js';
import { isObject, omit, type Json, type JsonObject } from '../values/json.js';
import type { BatchStore } from './store/store.js';

/** These follow an item's own columns, each as `braid_NAME`. */
const RESULT_FIELDS = ['status', 'error', 'response', 'index', 'run_id'];
const RESULT_COLUMNS = RESULT_FIELDS.map((field) => `braid_${field}`);

/** A workflow reads an input that is no object as `inputs.value`. */
function cellsOf(item: Json): JsonObject {
  return isObject(item) ? item : { value: item };
}

export function withoutResult(row: JsonObject): JsonObject {
  return RESULT_COLUMNS.some((column) => column in row) ? omit(row, RESULT_COLUMNS) : row;
}

/** Resolves once the columns are known, so that a caller can still report an error. `status` is as in `ResultFilter`. */
export async function resultsAsCsv(
  batches: BatchStore,
  id: string,
  total: number,
  status?: string,
): Promise<AsyncGenerator<Uint8Array>> {
  // The columns come from all the items, since more results may arrive while the rows are written.
  const keys = new Set<string>();
  for await (const items of batches.items(id, total)) for (const item of items) addColumns(keys, cellsOf(item));
  const columns = [...[...keys].filter((key) => !RESULT_COLUMNS.includes(key)), ...RESULT_COLUMNS];

  function lineOf(input: Json, result: JsonObject): string {
    const own = RESULT_FIELDS.map((field): [string, Json] => [`braid_${field}`, result[field] ?? null]);
    return csvRow({ ...cellsOf(input), ...Object.fromEntries(own) }, columns);
  }
  async function* bytes(): AsyncGenerator<Uint8Array> {
    yield Buffer.from(csvLine(columns));
    for await (const page of batches.allResults(id, total, status))
      if (page.length > 0) yield Buffer.from(page.map(({ input, result }) => lineOf(input, result)).join(''));
  }
  return bytes();
}

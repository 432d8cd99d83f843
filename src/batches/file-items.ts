// The rows of a file as a batch's items.
import { columnsOf } from '../data/columns.js';
import type { ReadingOptions } from '../data/options.js';
import { fileSource, openText, rowsOf } from '../data/reader.js';
import { unreadable, UNREAD, type Row } from '../data/row.js';
import type { ItemsFile } from '../engine/services.js';
import type { Secrets } from '../secrets/secrets.js';
import type { Files } from '../values/file.js';
import { isObject, omit } from '../values/json.js';
import { checkedSize, inMib, limitError, LIMITS } from '../values/limits.js';
import { unsettledNumberIn, withoutResult } from './report.js';
import type { Items, NewItem } from './store/pages.js';

const NOT_ROWS =
  'A batch takes CSV, or JSON Lines with one object on each line. Read a JSON list or XML with data/read, and give the batch its "rows".';

/** A row of an earlier batch's results loses the result. If it could not be read then, it fails until it is mended. */
function itemOf({ line, value, problem }: Row, { decimal }: ReadingOptions): NewItem {
  if (!isObject(value)) return { value, problem };
  const row = withoutResult(value);
  const unsettled = row !== value && !decimal && unsettledNumberIn(value);
  if (unsettled) return { value: row, problem: `Line ${line}: ${unsettled}` };
  if (row[UNREAD] === undefined) return { value: row, problem };
  if (row[UNREAD] === '') return { value: omit(row, [UNREAD]), problem };
  if (row === value && problem) return { value, problem };
  return { value: row, problem: `Line ${line} has text under "${UNREAD}". Move its values to their columns.` };
}

export function fileItems(
  files: Files,
  secrets: Secrets,
  { file, reading, inputs, supplied, masking }: ItemsFile,
): Items {
  const options = reading as ReadingOptions;
  const columns = columnsOf(inputs, supplied);
  // A file is stored as it came, but its rows become part of the runs' records.
  const masked = ({ value, problem }: NewItem): NewItem => {
    if (problem === undefined) return { value };
    const finder = secrets.finder();
    return { value, problem: finder.maskCuts(finder.maskPlainly(problem)) };
  };
  return async function* () {
    const text = await openText(fileSource(files, file), options);
    if (text.format === 'xml' || (text.format !== 'csv' && /^\s*\[/.test(text.head))) throw unreadable(NOT_ROWS);
    // An export that fails often leaves an empty file, where one with no rows has its header.
    if (text.format === 'csv' && text.head.trim() === '')
      throw unreadable('The file is empty: it has not even a header.');
    let [count, size] = [0, 0];
    for await (const rows of rowsOf(text, options, columns)) {
      if ((count += rows.length) > LIMITS.batchRows)
        throw limitError(`A batch takes at most ${LIMITS.batchRows} rows of a file, which is the limit.`);
      const items = rows.map((row) => itemOf(row, options));
      // Each item repeats the headings, so a small file with long ones could fill the store.
      for (const { value } of items) size += checkedSize(value, 'A row');
      if (size > LIMITS.batchRowBytes)
        throw limitError(`As JSON, the rows are larger than the limit for one batch, ${inMib(LIMITS.batchRowBytes)}.`);
      const values = secrets.mask(
        items.map(({ value }) => value),
        masking,
      );
      yield values.map((value, index) => masked({ value, problem: items[index]?.problem }));
    }
  };
}

import { stringify } from 'yaml';
import { Report } from '../../definition/check/report.js';
import { readDocument } from '../../definition/document.js';
import { checkedId } from '../../definition/workflow-id.js';
import { exported, withPlainNumbers } from '../../values/exact.js';
import type { Json } from '../../values/json.js';
import { isChengos } from './graph.js';
import { translateChengos } from './translate.js';

/** For the `translate` option of `compileWorkflow`. */
export function fromChengos(value: Json, report: Report): Json | undefined {
  return isChengos(value) ? translateChengos(withPlainNumbers(value), report).definition : undefined;
}

/** A ChengOS file as Braid YAML. Its warnings are comments at the top. */
export function importChengos(text: string, { id, file }: { id?: string; file?: string } = {}): string {
  const document = readDocument(text, file);
  const report: Report = new Report(document, file);
  if (!isChengos(document.value)) report.fail('INVALID_VALUE', [], 'This is not a ChengOS file: it has no "nodes".');
  const { definition, warnings } = translateChengos(withPlainNumbers(document.value), report);
  const { name, id: ownId, ...rest } = definition;
  const yaml = stringify(exported({ name, id: checkedId(id) ?? ownId, ...rest }), {
    lineWidth: 0,
    aliasDuplicateObjects: false,
  });
  return warnings.map((warning) => `# Warning: ${warning}\n`).join('') + yaml;
}

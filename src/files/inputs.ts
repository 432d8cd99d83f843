import { bindInput } from '../definition/inputs.js';
import type { Workflow } from '../definition/workflow.js';
import { problemsError, type BraidError } from '../values/errors.js';
import { filesIn, type FileValue } from '../values/file.js';
import type { Json } from '../values/json.js';
import { fileIdsIn } from './holds.js';
import { FileSigner } from './signer.js';
import type { FileStore } from './store.js';

const UNUSABLE = 'This is no file in the store: it is past its retention, or one of its fields was changed.';

/**
 * Holds the files of an input that fits its workflow, for the tree that is about to start. Refuses the input if it has,
 * where the workflow says `type: file`, a value that only looks like a file. Anywhere else such a value is data.
 */
export async function admitFiles(
  store: { files: FileStore; maskKey: string },
  tree: string,
  workflow: Workflow,
  input: Json,
): Promise<void> {
  const ids = fileIdsIn(input);
  if (ids.size === 0) return;
  const stored = await store.files.holds.keep(tree, ids);
  const signer = new FileSigner(store.maskKey);
  const unusable = new Set<unknown>(filesIn(input).filter((file) => !stored.has(file.id) || !signer.isFile(file)));
  if (unusable.size === 0) return;
  // A schema sees only a file's shape. With its id in capitals an unusable file loses that shape.
  const spoilt = JSON.stringify(input, (_key, value: FileValue) =>
    unusable.has(value) ? { ...value, id: value.id.toUpperCase() } : value,
  );
  try {
    bindInput(workflow, JSON.parse(spoilt) as Json);
  } catch (error) {
    const problems = (error as BraidError).problems.map((problem) => ({ ...problem, message: UNUSABLE }));
    throw problemsError('INVALID_INPUT', problems);
  }
}

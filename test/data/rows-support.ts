import { buffer } from 'node:stream/consumers';
import { dataRead } from '../../src/data/read-node.js';
import { dataWrite } from '../../src/data/write-node.js';
import { parseInput } from '../../src/definition/contract.js';

const FILE = { id: `file_${'0'.repeat(64)}`, name: 'rows.csv', type: 'application/octet-stream', size: 0 };

/** Runs `data/read` on a file that arrives in pieces of `pieceBytes`. Gives its output, and its `error` if it failed. */
export async function read(content, { name = FILE.name, type = FILE.type, pieceBytes = 1e6, ...input } = {}) {
  const bytes = Buffer.from(content);
  function* open() {
    for (let start = 0, size = Math.max(pieceBytes, 4); start < bytes.length; start += size, size = pieceBytes)
      yield bytes.subarray(start, start + size);
  }
  try {
    return await dataRead.run(parseInput(dataRead, { from: { ...FILE, name, type }, ...input }), { files: { open } });
  } catch (error) {
    return { ...error.traits?.output, code: error.code, error: error.message };
  }
}

/** The text that `data/write` saves. */
export async function write(rows, input = {}) {
  const save = async (source) => (await buffer(source)).toString();
  return (await dataWrite.run(parseInput(dataWrite, { rows, ...input }), { files: { save } })).file;
}

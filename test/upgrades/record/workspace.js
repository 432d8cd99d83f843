import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { AllowList, Folder, startWorkspaceWorker } from '../product.js';

/** Serves a new folder with one file in it, and resolves to the workspace's id. */
export async function startWorkspace(braid, home) {
  const root = join(home, 'workspace');
  await mkdir(root);
  await writeFile(join(root, 'notes.txt'), 'Some notes.');
  const real = await Folder.open(root);
  // Outputs and approvals name the folder's root. As `.` it still works, and says nothing of this machine.
  process.chdir(root);
  const folder = new Proxy(real, {
    get: (_real, name) => (name === 'root' ? '.' : (real[name]?.bind?.(real) ?? real[name])),
  });
  await startWorkspaceWorker({
    folder,
    allowList: new AllowList(['echo *']),
    env: { PATH: process.env.PATH },
    // With no large values, the worker asks the API only for approvals.
    api: { get: (path) => braid.approvals.get(decodeURIComponent(path.split('/').at(-1))) },
    temporal: braid.core.temporal.options,
    log: braid.core.log,
  });
  return real.id;
}

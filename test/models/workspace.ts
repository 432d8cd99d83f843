import { mkdir, mkdtemp, realpath, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Api } from '../../cli/api/api.js';
import { AllowList } from '../../src/workspaces/local/command-line.js';
import { Folder } from '../../src/workspaces/local/folder.js';
import { startWorkspaceWorker } from '../../workers/workspace.js';
import { API_KEY, type TestApi } from '../support/api.js';

/** A new folder with these files, in the test Braid's home. `serve` starts its worker. */
export async function newWorkspace(t: TestApi, files = {}, allow = []) {
  const root = join(await realpath(await mkdtemp(join(t.home, 'machine-'))), 'work é');
  await mkdir(root);
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), content);
  }
  const folder = await Folder.open(root, join(root, 'state'));
  const env = {
    PATH: `.:${process.env.PATH}`,
    BRAID_API_KEY: API_KEY,
    BRAID_SECRET_X: 'x',
    OPENAI_API_KEY: 'k',
    EDITOR: 'ed',
  };
  const setup = { folder, allowList: new AllowList(allow), env, api: new Api(t.url, API_KEY), log: t.braid.core.log };
  let worker;
  const workspace = {
    id: folder.id,
    root,
    async serve() {
      worker = await startWorkspaceWorker({ ...setup, temporal: t.settings.temporal });
      return workspace;
    },
    stop: () => worker?.stop(),
  };
  return workspace;
}

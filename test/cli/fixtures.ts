import { test as base } from 'vitest';
import { newProject, type Project } from '../support/cli.js';

export const test = base.extend<{ project: Project }>({
  project: async ({ task: _task }, use) => {
    const project = await newProject();
    await use(project);
    await project.close();
  },
});

export const ECHO = { tasks: { a: { uses: 'utils/set' } }, outputs: '${{ inputs }}' };

export const call = (url: string, more: object = {}) => ({
  uses: 'tools/http',
  with: { url, method: 'POST', ...more },
});

export const waitFor = (event: string) => ({ uses: 'utils/wait_for_event', with: { event } });

import type { TestProject } from 'vitest/node';
import { startTestTemporal } from './temporal.js';

declare module 'vitest' {
  interface ProvidedContext {
    temporalAddress: string;
  }
}

export default async function setup(project: TestProject) {
  const temporal = await startTestTemporal();
  project.provide('temporalAddress', temporal.address);
  return temporal.stop;
}

export { Braid } from '../src/braid.js';
export { startWorker, type BraidWorker } from '../workers/worker.js';
export { BraidModule, type BraidModuleAsyncOptions, type BraidModuleOptions } from './braid.module.js';
export { startApi, type Api, type ApiOptions } from './server.js';

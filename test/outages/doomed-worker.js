// Loaded before `braid`. On SIGUSR2 it ends the worker as the SDK does when its core reports a fault.
import { TemporalWorker } from '../../dist/workers/temporal-worker.js';

const { run } = TemporalWorker.prototype;
TemporalWorker.prototype.run = function () {
  process.once('SIGUSR2', () => this.unexpectedErrorSubject.error(new Error('The core gave up.')));
  return run.call(this);
};

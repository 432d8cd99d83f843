import { DefaultLogger, makeTelemetryFilterString, Runtime, type LogEntry } from '@temporalio/worker';
import type { Log } from '../src/engine/effect.js';

/** SDK warnings to drop: Braid logs each failed attempt with its run and task, and a failed run is no worker fault. */
const ALREADY_TOLD = /^(Activity failed|Workflow failed)$/;

let current: Log | undefined;

/** Sends the SDK's warnings to `log`. The SDK has one runtime per process, so the newest worker's log gets them. */
export function installRuntime(log: Log): void {
  const isFirst = current === undefined;
  current = log;
  if (!isFirst) return;
  const forward = ({ level, message, meta }: LogEntry): void => {
    if (ALREADY_TOLD.test(message) && !meta?.['isLocal']) return;
    const fields = {
      run_id: meta?.['workflowId'] as unknown,
      error: meta?.['error'] === undefined ? undefined : String(meta['error']),
    };
    current?.[level === 'ERROR' ? 'error' : 'warn'](fields, message);
  };
  try {
    Runtime.install({
      logger: new DefaultLogger('WARN', forward),
      telemetryOptions: {
        logging: { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} },
      },
      // Whoever starts the worker decides when it stops.
      shutdownSignals: [],
    });
  } catch {
    // The application around Braid has already installed its own runtime.
  }
}

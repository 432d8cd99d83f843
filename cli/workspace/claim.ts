// One process at a time serves a folder, so that there is never a doubt which allow list applies.
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BraidError } from '../../src/values/errors.js';
import type { Log } from '../../src/engine/effect.js';
import { digest } from '../../src/engine/ids.js';
import { AllowList } from '../../src/workspaces/local/command-line.js';
import { Folder } from '../../src/workspaces/local/folder.js';
import type { WorkspaceWorker } from '../../workers/workspace.js';
import type { Connection } from '../client/connect.js';
import { tryLock } from '../embedded/lock.js';
import { say, styled } from '../output/terminal.js';
import { openLog } from '../server/log.js';
import { dataFolder, envOf, type GlobalOptions } from '../settings.js';

const TAKE_OVER_EVERY_MS = 500;

export type WorkspaceOptions = GlobalOptions & { allow?: string[] };

/** A workspace as the command line gave it. It is checked before any server is started for it. */
export class LocalWorkspace {
  private constructor(
    readonly folder: Folder,
    readonly allowList: AllowList,
    private readonly options: WorkspaceOptions,
  ) {}

  static async open(path: string, options: WorkspaceOptions): Promise<LocalWorkspace> {
    return new LocalWorkspace(
      await Folder.open(path, dataFolder(options)),
      new AllowList(options.allow ?? []),
      options,
    );
  }

  /** `undefined` if another process serves the folder. The claim lasts until this process ends. */
  async tryToServe(connection: Connection, log: Log): Promise<WorkspaceWorker | undefined> {
    const { folder, allowList, options } = this;
    const lock = connection.local
      ? join(dataFolder(options), `workspace-${folder.id}.lock`)
      : join(tmpdir(), `braid-workspace-${digest(`${userInfo().uid} ${connection.api.url} ${folder.id}`)}.lock`);
    if (!tryLock(lock)) return undefined;
    const { serveWorkspace } = await import('./serve.js');
    return serveWorkspace({ connection, options, folder, allowList, log });
  }

  alreadyServed(advice: string): BraidError {
    const message = `Another braid command already serves ${this.folder.root}. ${advice}`;
    return new BraidError('WORKSPACE_IN_USE', message, { kind: 'conflict' });
  }

  /** Sees that the folder is served while `work` lasts: by this process, unless and until another does it. */
  async during(connection: Connection, work: () => Promise<void>): Promise<void> {
    // Warnings would break up the run's progress, and the run reports its own failures.
    const log = await openLog({ BRAID_LOG_LEVEL: 'error', ...envOf(this.options) });
    let worker = await this.tryToServe(connection, log);
    if (!worker && this.options.allow) throw this.alreadyServed('Its own --allow applies: leave yours out, or end it.');
    if (!worker) say([styled('dim', `Another braid command serves ${this.folder.root}, and its --allow applies.`)]);
    const over = new AbortController();
    const serve = async (): Promise<void> => {
      while (!worker) {
        await sleep(TAKE_OVER_EVERY_MS, undefined, { signal: over.signal });
        worker = await this.tryToServe(connection, log);
      }
      await worker.stopped;
    };
    try {
      await Promise.race([work(), serve()]);
    } finally {
      over.abort();
      await worker?.stop();
    }
  }
}

import { BraidError } from '../values/errors.js';
import type { Log } from '../engine/effect.js';
import type { WorkflowStore } from './store.js';
import { rowOf, type Edition } from './edition.js';
import type { Folder } from './folder.js';

/** Keeps the store's copies of a folder's files current, for the processes that have no folder, and logs what is wrong. */
export class Publisher {
  /** The digest at each path. */
  private published?: Map<string, string>;
  private readonly reported = new WeakSet<Edition>();
  private queue: Promise<unknown> = Promise.resolve();
  private saidIncomplete = false;

  constructor(
    private readonly folder: Folder,
    private readonly store?: WorkflowStore,
    private readonly log?: Log,
  ) {}

  publish(): Promise<void> {
    const done = this.queue.then(() => this.publishNow());
    this.queue = done.catch(() => {});
    return done;
  }

  private async publishNow(): Promise<void> {
    const editions = this.folder.editions();
    this.report(editions);
    if (!this.store) return;
    this.published ??= new Map(
      (await this.store.find('provenance', 'folder')).map((row) => [row.path ?? '', row.digest]),
    );
    const gone = new Set(this.published.keys());
    for (const edition of editions) {
      const path = edition.path ?? '';
      gone.delete(path);
      if (this.published.get(path) === edition.digest) continue;
      await this.store.save(rowOf(edition), edition.source);
      this.published.set(path, edition.digest);
    }
    for (const path of gone) {
      await this.store.remove({ provenance: 'folder', id: '', path });
      this.published.delete(path);
    }
  }

  private report(editions: Edition[]): void {
    if (this.folder.isComplete === false && !this.saidIncomplete) {
      const message =
        'The workflows folder is too large to search in full. Name deeper files by path, or set --workflows.';
      this.log?.warn({ folder: this.folder.files.root }, message);
      this.saidIncomplete = true;
    }
    for (const edition of editions.filter((other) => !this.reported.has(other))) {
      const { path, id, result } = edition;
      this.reported.add(edition);
      if (result instanceof BraidError) this.log?.warn({ file: path }, `This workflow cannot run:\n${result.message}`);
      const twin = editions.find((other) => other.id === id && other !== edition && this.reported.has(other));
      if (twin) this.log?.warn({ file: path }, `${path} and ${twin.path} have the same name or id. Give each its own.`);
    }
  }
}

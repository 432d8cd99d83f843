import { useEffect, useState } from 'react';
import { signal } from '../signal.js';
import { problemOf, request, type Problem } from './request.js';
import { isVisible } from './visibility.js';

export const POLL_MS = 2000;

/** Raised when something was changed from this page, so that all that it shows is read again. */
export const edition = signal(0);

export interface Resource<Data> {
  data?: Data;
  /** Beside `data`, it means that the data is no longer fresh. */
  problem?: Problem;
}

interface Options<Data> {
  /** Whether to keep reading it. */
  live?: boolean | ((data: Data) => boolean);
  /** It is read again when this changes. */
  version?: string | number;
}

/** A page holds still under a question, so that what is asked about cannot vanish with its answer. */
const mayPoll = (): boolean => isVisible.get() && !document.querySelector('dialog[open]');

/** The answer to a GET. Through an outage it keeps the last one, and asks until it gets another. */
export function useResource<Data>(path: string, { live = false, version }: Options<Data> = {}): Resource<Data> {
  const [state, setState] = useState<Resource<Data> & { path: string }>();
  const currentEdition = edition.use();

  useEffect(() => {
    const stop = new AbortController();
    let timer: number | undefined;
    const readLater = (): void => {
      timer = window.setTimeout(() => (mayPoll() ? void read() : readLater()), POLL_MS);
    };
    async function read(): Promise<void> {
      try {
        const data = (await (await request(path, { signal: stop.signal })).json()) as Data;
        if (stop.signal.aborted) return;
        setState({ path, data });
        if (typeof live === 'function' ? live(data) : live) readLater();
      } catch (error) {
        if (stop.signal.aborted) return;
        const problem = problemOf(error);
        setState((last) => ({ path, problem, data: last?.path === path && problem.isPassing ? last.data : undefined }));
        if (problem.isPassing || live === true) readLater();
      }
    }
    void read();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [path, live === true, version, currentEdition]);

  return state?.path === path ? state : {};
}

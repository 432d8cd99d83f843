import { createParser } from 'eventsource-parser';
import { useEffect, useState } from 'react';
import type { Progress } from '../../src/runs/shapes.js';
import { pathOf } from '../route.js';
import { problemOf, request } from './request.js';
import { POLL_MS, type Resource } from './resource.js';
import { isVisible } from './visibility.js';

/** With `fetch`, since `EventSource` can send the key only in the URL. */
async function readStream(runId: string, signal: AbortSignal, onProgress: (progress: Progress) => void): Promise<void> {
  const { body } = await request(pathOf(['runs', runId, 'events']), { signal });
  const parser = createParser({
    onEvent: ({ event, data }) => event === 'progress' && onProgress(JSON.parse(data) as Progress),
  });
  await body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: (text) => parser.feed(text) }));
}

/** A run's tasks as they change. A stream that breaks is opened again. */
export function useProgress(runId: string): Resource<Progress> {
  const [state, setState] = useState<Resource<Progress>>({});
  const isWanted = isVisible.use() && (state.data?.status ?? 'running') === 'running';

  useEffect(() => {
    if (!isWanted) return;
    const stop = new AbortController();
    let timer: number | undefined;
    async function follow(): Promise<void> {
      const error = await readStream(runId, stop.signal, (data) => setState({ data })).catch((cause: unknown) => cause);
      if (stop.signal.aborted) return;
      const problem = error ? problemOf(error) : undefined;
      if (problem) setState(({ data }) => ({ data, problem }));
      if (problem?.isPassing ?? true) timer = window.setTimeout(() => void follow(), POLL_MS);
    }
    void follow();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [runId, isWanted]);

  return state;
}

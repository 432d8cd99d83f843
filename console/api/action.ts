import { useRef, useState } from 'react';
import { problemOf, request, type Problem } from './request.js';
import { edition } from './resource.js';

export interface Change<Result> {
  path: string;
  method?: 'POST' | 'PATCH';
  /** May throw a `Problem` about what was typed. */
  body?: () => object | Promise<object>;
  onDone: (result: Result) => void;
}

interface Action {
  send: <Result>(change: Change<Result>) => void;
  isBusy: boolean;
  problem?: Problem;
}

/** Sends a change, one at a time. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'send'>>({ isBusy: false });
  const attempt = useRef<{ isOpen: boolean; path?: string; idempotencyKey?: string }>({ isOpen: false });

  async function send<Result>({ path, method = 'POST', body, onDone }: Change<Result>): Promise<void> {
    const last = attempt.current;
    if (last.isOpen) return;
    const idempotencyKey =
      last.path === path ? last.idempotencyKey : crypto.getRandomValues(new Uint32Array(4)).join('-');
    attempt.current = { isOpen: true };
    setState({ isBusy: true });
    try {
      const response = await request(path, { method, body: (await body?.()) ?? {}, idempotencyKey });
      onDone((await response.json()) as Result);
      attempt.current = { isOpen: false };
      setState({ isBusy: false });
      edition.set(edition.get() + 1);
    } catch (error) {
      const problem = problemOf(error);
      // The answer may be lost and the run started. With the same key, pressing again starts no second one.
      attempt.current = { isOpen: false, ...(problem.isPassing && { path, idempotencyKey }) };
      setState({ isBusy: false, problem });
    }
  }

  return { ...state, send: (change) => void send(change) };
}

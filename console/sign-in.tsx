import type { ReactNode } from 'react';
import { setKey } from './api/key.js';
import { Brand } from './ui/brand.js';
import { onSubmit } from './ui/form.js';

export function SignIn({ wasRefused }: { wasRefused: boolean }): ReactNode {
  return (
    <main className="alone">
      <Brand />
      <form className="card padded stack" method="post" onSubmit={onSubmit((field) => setKey(field('key').trim()))}>
        <h1>Sign in</h1>
        <p className="muted">
          Open the link that <code>braid serve</code> printed, or enter the server's API key.
        </p>
        <label>
          API key
          <input name="key" type="password" autoComplete="current-password" required autoFocus />
        </label>
        {wasRefused && (
          <p className="notice" data-tone="bad" role="alert">
            The server refused that key.
          </p>
        )}
        <button className="primary">Sign in</button>
      </form>
    </main>
  );
}

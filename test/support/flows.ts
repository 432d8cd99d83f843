// Short ways to write the workflows that tests run.
import { describe } from 'vitest';

/** `${{ … }}`, which a template literal cannot hold. */
export const x = (expression: string) => `\${{ ${expression} }}`;

export const set = (values = {}, more = {}) => ({ uses: 'utils/set', with: values, ...more });
export const fail = (message = 'it broke', more = {}) => ({ uses: 'utils/fail', with: { message }, ...more });
export const delay = (duration, more = {}) => ({ uses: 'utils/delay', with: { duration }, ...more });
export const subflow = (workflow_path, inputs = {}, more = {}) => ({
  uses: 'tools/subflow',
  with: { workflow_path, ...inputs },
  ...more,
});
export const batch = (inputs, more = {}) => ({ uses: 'tools/batch_subflow', with: inputs, ...more });
export const get = (server, path, more = {}) => ({ uses: 'tools/http', with: { url: server.url + path }, ...more });
export const post = (server, path, body = {}, more = {}) => ({
  uses: 'tools/http',
  with: { url: server.url + path, method: 'POST', body },
  ...more,
});

export const pathsOf = (server) => server.requests.map((request) => request.path);
export const callsTo = (server, path) => server.requests.filter((request) => request.path === path);
export const keysOf = (server, path) => callsTo(server, path).map((request) => request.headers['idempotency-key']);
export const range = (count) => Array.from({ length: count }, (_, index) => index);

/** A promise that the test opens by hand. */
export function gate() {
  let open;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

/** A request that is never answered. */
export const hang = () => new Promise<never>(() => undefined);

/** The same tests for standard and express workflows. */
export function inBothModes(tests: (express: boolean) => void) {
  describe.concurrent.each([
    ['standard', false],
    ['express', true],
  ])('%s', (_name, express) => tests(express));
}

import { expect, test } from 'vitest';
import { useBraid } from '../support/braid.js';
import { pathsOf, x } from '../support/flows.js';

const env = useBraid({ env: { BRAID_SECRET_KEY: 'k3y/+1' } });

test('a redirect to another origin may repeat the query, unless that holds a secret', async () => {
  const other = await env.serve();
  const moved = await env.serve(({ path }) => ({ status: 301, headers: { location: other.url + path } }));
  const search = (q: string) =>
    env.run({ tasks: { search: { uses: 'tools/http', with: { url: moved.url, query: { q } } } } });

  expect(await search('shoes')).toMatchObject({ status: 'completed' });
  expect((await search(x('secrets.KEY'))).error).toMatchObject({
    code: 'BAD_REDIRECT',
    message: expect.stringContaining('a secret in the URL'),
  });
  expect(pathsOf(other)).toEqual(['/?q=shoes']);
});

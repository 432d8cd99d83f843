import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { describe, expect, test } from 'vitest';
import { BraidModule } from '../../api/index.js';
import { API_KEY, useApi } from '../support/api.js';
import { set, x } from '../support/flows.js';
import { approvalOf, ask } from './approvals.js';
import { button, link, MARKUP, textOf, useBrowser } from './browser.js';

const api = useApi();
const open = useBrowser();

describe('signing in', () => {
  test('the link signs the browser in, and leaves the key in no address', async (context) => {
    const { page, urls } = await open(context, `${api.url}/#key=${API_KEY}`);
    await link(page, 'Workflows').click();
    await page.reload();
    await page.getByRole('heading', { name: 'Workflows' }).waitFor();
    const devtools = await page.context().newCDPSession(page);
    const { entries } = await devtools.send('Page.getNavigationHistory');
    expect([...entries.map(({ url }) => url), ...urls].filter((url) => url.includes(API_KEY))).toEqual([]);

    await button(page, 'Sign out').click();
    await page.reload();
    await page.getByLabel('API key').waitFor();
    await page.goto(`${api.url}/#key=${API_KEY}`);
    await page.getByRole('heading', { name: 'Runs' }).waitFor();
    expect(page.url()).toBe(`${api.url}/#/runs`);
  });

  test('a wrong key brings the form back, and the right one opens the page that was asked for', async (context) => {
    const { page } = await open(context, `${api.url}/#/schedules`);
    await page.getByLabel('API key').fill('wrong “key”');
    await page.keyboard.press('Enter');
    await textOf(page.getByRole('alert')).toBe('The server refused that key.');
    await page.getByLabel('API key').fill(` ${API_KEY} `);
    await page.keyboard.press('Enter');
    await page.getByRole('heading', { name: 'Schedules' }).waitFor();
    await page.getByText('Loading…').waitFor({ state: 'detached' });
    expect(await page.getByRole('alert').count()).toBe(0);
  });
});

describe("an approval's callback URL", () => {
  async function waiting(task) {
    const run = await api.start({ tasks: { link: set({ url: x('run.callback_urls.wait') }), wait: task } });
    const read = async () => (await api.get(`/runs/${run.id}/tasks/link`)).body.output?.url;
    await expect.poll(read).toBeDefined();
    return { run, url: await read() };
  }

  test('shows the question, needs no key or script, and changes nothing until a button is pressed', async (context) => {
    const { run, url } = await waiting(ask(MARKUP, { note: MARKUP }));
    const { id } = await approvalOf(api, run);
    const { page } = await open(context, url, { javaScriptEnabled: false });
    const { page: late } = await open(context, `${url}/`);
    await textOf(page.getByRole('heading')).toBe(MARKUP);
    expect(await page.locator('img, b').count()).toBe(0);
    await page.getByLabel('Your name').fill(MARKUP);
    await page.keyboard.press('Enter');
    expect((await fetch(`${url}/approve`)).status).toBe(404);
    expect((await api.get(`/approvals/${id}`)).body.status).toBe('open');

    await button(page, 'Approve').click();
    await textOf(page.getByRole('status')).toBe(`Approved by ${MARKUP}.`);
    await button(late, 'Reject').click();
    await late.getByText('yours changed nothing').waitFor();
    expect((await api.ended(run)).status).toBe('completed');
  });

  test("a wrong token, or an event's URL, gets a page that says so", async () => {
    const { run, url } = await waiting({ uses: 'utils/wait_for_event', with: { event: 'paid' } });
    const wrong = await fetch(url.slice(0, -1));
    expect([wrong.status, await wrong.text()]).toEqual([404, expect.stringContaining('This link does not work')]);
    expect((await fetch(`${url}/approve`, { method: 'POST' })).status).toBe(405);
    await api.post(`/runs/${run.id}/events/paid`, { real: true });
    expect((await api.ended(run)).output.wait.payload).toEqual({ real: true });
  });
});

test('the console works under the path at which an application mounts Braid', async (context) => {
  const braid = BraidModule.forRoot({
    ...api.settings,
    worker: false,
    routes: { apiKey: 'a+key/=', path: '/ops/braid' },
  });
  const app = await NestFactory.create(braid, new FastifyAdapter(), { logger: false, forceCloseConnections: true });
  context.onTestFinished(() => app.close());
  await app.listen(0, '127.0.0.1');
  const base = `${await app.getUrl()}/ops/braid`;
  const run = await api.run({ tasks: { only: set() } });

  const { page, urls } = await open(context, `${base}#key=${encodeURIComponent('a+key/=')}`);
  await page.locator(`a[href="#/runs/${run.id}"]`).click();
  await button(page, 'only: success').waitFor();
  expect(urls.filter((url) => !url.startsWith(base))).toEqual([]);
  expect((await fetch(`${base}/`)).headers.get('content-security-policy')).toContain("default-src 'none'");
});

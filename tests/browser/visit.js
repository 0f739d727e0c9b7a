// Starts the demo and a browser, for the tests that visit it.

import assert from 'node:assert/strict';
import { after } from 'node:test';
import { launch } from '../../scripts/browsers.mjs';
import { startDemo } from '../../scripts/demo.mjs';

export const same = assert.deepEqual;
export const [demo, browser] = await Promise.all([startDemo({ voteInterval: 0 }), launch('chromium')]);
after(() => Promise.all([browser.close(), demo.close()]));

export const FULL = '.rows[aria-busy=false] [data-id]';
export const rows = (page) => page.$$eval('.row', (all) => all.map((row) => row.dataset.id));
export const sources = (page) =>
  page.$$eval('.row', (all) => all.map((row) => row.querySelector('.source')?.textContent ?? 'pending'));
export const focused = (page) => page.evaluate(() => document.activeElement.name ?? document.activeElement.className);
export const api = async (path, init) => (await fetch(`${demo.url}/api/${path}`, init)).json();
export const idsOf = async (query) => (await api(`ids?limit=12&${query}`)).ids.map(({ id }) => String(id));
export const showsRows = (page, ids) =>
  page.waitForFunction(
    (ids) => [...document.querySelectorAll('.row')].map((row) => row.dataset.id).join() === ids,
    { polling: 'mutation' },
    ids.join(),
  );

/** Opens a panel in a profile of its own, or in that of another page. */
export async function open(t, panel, context, { readsAhead = true, isLive = true } = {}) {
  if (!context) t.after(() => context.close());
  context ??= await browser.createBrowserContext();
  const page = await context.newPage();
  if (!readsAhead)
    await page.evaluateOnNewDocument(() =>
      Object.defineProperty(navigator, 'connection', { value: { saveData: true } }),
    );
  if (!isLive) {
    const session = await page.createCDPSession();
    await session.send('Network.enable');
    await session.send('Network.setBlockedURLs', { urls: ['*/api/changes*'] });
  }
  const [requests, errors] = [[], []];
  page.on(
    'request',
    (request) => /api\/(ids|features\?|pages)/.test(request.url()) && requests.push(new URL(request.url())),
  );
  page.on('pageerror', (error) => errors.push(error));
  t.after(() => same(errors, []));
  await page.goto(`${demo.url}/#${panel}`);
  return Object.assign(page, { requests });
}

export const has = (page, selector, text) => page.waitForSelector(`${selector}::-p-text(${text})`, { visible: true });
export const says = (page, text) => has(page, '.message', text);
/** Replaces the text of a field, as pasting does. */
export const paste = (page, field, text) =>
  page.$eval(field, (input) => (input.focus(), input.select())).then(() => page.keyboard.sendCharacter(text));
export const post = (text) => api('messages', { method: 'POST', body: JSON.stringify({ text }) });

/** Has others vote and write until the test ends. */
export function keepChanging(t) {
  const timer = setInterval(() => void Promise.all([api('simulate', { method: 'POST' }), post('simulated')]), 300);
  t.after(() => clearInterval(timer));
}

/** Has `answer` take the requests that `pattern` matches, as in `POST /api/messages`. */
export async function intercept(page, pattern, answer) {
  await page.setRequestInterception(true);
  page.on('request', (request) =>
    pattern.test(`${request.method()} ${request.url()}`) ? answer(request) : request.continue(),
  );
}

/** Resolves once the page has handled its scroll events, and drawn what comes of them. */
export const frames = (page) =>
  page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));

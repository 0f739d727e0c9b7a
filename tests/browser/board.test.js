// The demo's board, as a visitor uses it.

import { test } from 'node:test';
import { api, focused, has, intercept, keepChanging, open, paste, same } from './visit.js';

const column = (page, status) =>
  page.$$eval(`[data-status=${status}] [data-id]`, (all) => all.map(({ dataset }) => +dataset.id));
const isIn = (page, id, status) =>
  page.waitForFunction(
    (card) => document.querySelector(card),
    { polling: 'mutation' },
    `[data-status=${status}] [data-id="${id}"]`,
  );
const isFull = (page) =>
  page.waitForFunction(() => document.querySelectorAll('[aria-busy=false] [data-id]:first-child').length === 3);

test('a card moves by keyboard and by drag, goes back when the backend fails, and moves in a second tab', async (t) => {
  keepChanging(t);
  const other = await open(t, 'board');
  await isFull(other);
  const page = await open(t, 'board', other.browserContext());
  await page.setViewport({ width: 1100, height: 900 });
  await isFull(page);
  const [id] = await column(page, 'idea');
  await page.focus(`[data-id="${id}"] [name=right]`);
  await page.keyboard.press('Enter');
  same([(await column(page, 'planned')).includes(id), await focused(page)], [true, 'right']);
  await isIn(other, id, 'planned');

  await page.setDragInterception(true);
  await (await page.$(`[data-id="${id}"] [draggable]`)).dragAndDrop(await page.$('[data-status=done] h2'));
  await Promise.all([isIn(page, id, 'done'), isIn(other, id, 'done')]);

  await page.click('[name=failing]');
  await page.click(`[data-id="${id}"] [name=left]`);
  await has(page, '.moves p', 'Not saved');
  await isIn(page, id, 'done');
  same((await api(`features?ids=${id}`))[0].status, 'done');
});

const statusOf = async (id) => (await api(`features?ids=${id}`))[0].status;
const moves = (page) => page.$$eval('.moves b', (all) => all.map(({ textContent }) => textContent));
const hasMoves = (page, count) =>
  page.waitForFunction(
    (count) => document.querySelectorAll('.moves p').length === count,
    { polling: 'mutation' },
    count,
  );
const nameOf = (page, id) => page.$eval(`[data-id="${id}"] b`, ({ textContent }) => textContent);
const isStored = (page) =>
  page.waitForFunction(() => parseFloat(document.querySelector('dl div:last-child dd').textContent) > 50);

/** Runs in the page: whether a reload would show the board's columns before the engine runs. */
async function hasRecentViews() {
  const settle = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const database = await settle(indexedDB.open('pagefill:demo'));
  const record = await settle(database.transaction('records').objectStore('records').get('"public"@'));
  database.close();
  return record?.body.includes('idea');
}

test('once the project is kept, a new filter and sort show the backend’s rows with no answer from it', async (t) => {
  const page = await open(t, 'board?area=http&deprecated=true');
  await has(page, '.total', 'cards');
  await intercept(page, /api\/(ids|pages)/, () => {});
  await page.select('[name=deprecated]', 'false');
  await page.select('[name=sort]', 'released');
  const { ids } = await api('ids?area=http&deprecated=false&status=planned&sort=released&limit=20');
  await isFull(page);
  same(
    await column(page, 'planned'),
    ids.map(({ id }) => id),
  );
});

test('with no network, moves outlast a reload and a filter, and then arrive in a second tab', async (t) => {
  const page = await open(t, '');
  await Promise.all([isFull(page), isStored(page), page.evaluate(() => navigator.serviceWorker.ready.then(() => {}))]);
  await page.click('[name=offline]');
  const ids = (await column(page, 'idea')).slice(0, 2);
  const names = await Promise.all(ids.map((id) => nameOf(page, id)));
  for (const id of ids) await page.click(`[data-id="${id}"] [name=right]`).then(() => isIn(page, id, 'planned'));
  await has(page, `[data-id="${ids[1]}"] small`, 'Waiting');
  await page.setOfflineMode(true);
  await page.reload();
  await Promise.all([hasMoves(page, 2), isIn(page, ids[1], 'planned')]);
  await paste(page, '[type=search]', names[0].toUpperCase());
  await page.waitForSelector(`[data-id="${ids[1]}"]`, { hidden: true });
  same(
    [await moves(page), (await column(page, 'planned')).includes(ids[0]), await statusOf(ids[0])],
    [names, true, 'idea'],
  );

  await page.setOfflineMode(false);
  await page.click('[name=offline]');
  const other = await open(t, 'board', page.browserContext());
  await Promise.all([hasMoves(page, 0), ...ids.map((id) => isIn(other, id, 'planned'))]);
  same(await Promise.all(ids.map(statusOf)), ['planned', 'planned']);
});

test('each failed move stays, with its card’s name, until it is tried again or discarded', async (t) => {
  const page = await open(t, 'board');
  await isFull(page);
  await page.click('[name=failing]');
  const ids = (await column(page, 'done')).slice(0, 2);
  for (const [index, id] of ids.entries()) {
    await page.click(`[data-id="${id}"] [name=left]`);
    await page.waitForSelector(`.moves [data-state=failed]:nth-child(${index + 1})`);
    await isIn(page, id, 'done');
  }
  same(await moves(page), await Promise.all(ids.map((id) => nameOf(page, id))));
  await page.click('[name=failing]');
  await page.click('.moves p:last-child [name=discard]');
  await hasMoves(page, 1);
  await page.click('[name=again]');
  await hasMoves(page, 0);
  same(await Promise.all(ids.map(statusOf)), ['planned', 'done']);
});

test('a double click moves one card, and after Clear the project loads again', async (t) => {
  const page = await open(t, 'board?area=webassembly');
  await isFull(page);
  const ids = (await column(page, 'idea')).slice(0, 2);
  await page.click(`[data-id="${ids[0]}"] [name=right]`, { count: 2 });
  await isIn(page, ids[0], 'planned');
  await hasMoves(page, 0);
  same(await Promise.all(ids.map(statusOf)), ['planned', 'idea']);

  const again = page.waitForResponse((response) => response.url().includes('api/pages'));
  await page.click('[name=clear]');
  await again;
  await Promise.all([isFull(page), has(page, '.total', 'cards')]);
  await page.click('[name=offline]');
  await page.select('[name=sort]', 'name');
  await isFull(page);
});

test('a card that is moved before the engine has loaded shows as being saved', async (t) => {
  const first = await open(t, 'board');
  await Promise.all([isFull(first), isStored(first)]);
  const [id] = await column(first, 'idea');
  await first.waitForFunction(hasRecentViews, { polling: 100 });
  const page = await first.browserContext().newPage();
  await page.setBypassServiceWorker(true);
  const engine = {};
  engine.promise = new Promise((resolve) => (engine.resolve = resolve));
  await intercept(page, /\/engine/, (request) => engine.promise.then(() => request.continue()));
  await page.goto(first.url(), { waitUntil: 'domcontentloaded' });
  await page.locator(`[data-id="${id}"] [name=right]`).click();
  await has(page, `[data-id="${id}"] small`, 'Saving…');
  engine.resolve();
  await isIn(page, id, 'planned');
});

test('on a phone, the board stays in place as a card is moved', async (t) => {
  const page = await open(t, 'board');
  await page.setViewport({ width: 360, height: 800 });
  await isFull(page);
  const ids = await column(page, 'idea');
  const topOf = (id) => page.$eval(`[data-id="${id}"]`, (card) => Math.round(card.getBoundingClientRect().top));
  await page.$eval(`[data-id="${ids[4]}"]`, (card) => card.scrollIntoView({ block: 'center' }));
  const before = await topOf(ids[3]);
  await page.click(`[data-id="${ids[4]}"] [name=right]`);
  await isIn(page, ids[4], 'planned');
  await hasMoves(page, 0);
  same(await topOf(ids[3]), before);
});

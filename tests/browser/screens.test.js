// The demo's search, chat and admin table, as a visitor uses them.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { api, FULL, open, rows, same, showsRows } from './visit.js';

const post = (text) => api('messages', { method: 'POST', body: JSON.stringify({ text }) });
const has = (page, selector, text) => page.waitForSelector(`${selector}::-p-text(${text})`);
const lines = (page) => page.$$eval('.chat li', (all) => all.map(({ dataset }) => +dataset.id));
const IDLE = '.chat[aria-busy=false] [data-id]';

test('search shows facets and highlights, and highlighted text stays text', async (t) => {
  await api('features/5', { method: 'PATCH', body: JSON.stringify({ note: 'a <img src=x> grid' }) });
  const page = await open(t, 'search?q=grid');
  const { facets } = await api('search?q=grid');
  await has(page, '[name=css] small', facets.css);
  await page.click('[name=css]');
  await showsRows(
    page,
    (await api('search?q=grid&area=css&limit=12')).hits.map(({ id }) => id),
  );
  same(
    new Set(await page.$$eval('mark', (all) => all.map(({ textContent }) => textContent.toLowerCase()))),
    new Set(['grid']),
  );
  await page.click('[name=css]');
  await page.locator('[type=search]').fill('<img src');
  await has(page, 'mark', '<img src');
  same([await rows(page), await page.$('main img')], [['5'], null]);
});

test('a permalink opens in the middle, and neither direction moves what the reader sees', async (t) => {
  const page = await open(t, 'chat?at=1500');
  await page.waitForSelector(IDLE);
  const topOf = (id) => page.$eval(`[data-id="${id}"]`, (row) => row.offsetTop - row.parentElement.scrollTop);
  assert.ok(Math.abs((await topOf(1500)) - 220) < 40);
  for (const [edge, times] of [
    [0, 5],
    [-1, 6],
  ]) {
    for (let time = 0; time < times; time++) {
      const id = (await lines(page)).at(edge);
      const before = await page.$eval(
        `[data-id="${id}"]`,
        (row, edge) => ((row.parentElement.scrollTop = edge ? 1e9 : 0), row.offsetTop - row.parentElement.scrollTop),
        edge,
      );
      await page.waitForSelector(`.chat[aria-busy=false] [data-id="${id + (edge ? 30 : -30)}"]`);
      assert.ok(Math.abs((await topOf(id)) - before) <= 1, `row ${id} has jumped`);
      const shown = await lines(page);
      assert.ok(shown.length <= 120 && shown.every((id, index) => id === shown[0] + index));
    }
  }
  await has(page, '.stream', 'Live');
  await post('far below');
  await (await has(page, '[name=newest]', '1 new')).click();
  await has(page, '.chat li:last-child', 'far below');
  await post('live');
  await has(page, '.chat li:last-child', 'live');
  assert.ok(await page.$eval('.chat', (chat) => chat.scrollHeight - chat.scrollTop - chat.clientHeight < 2));
});

test('a message shows at once, fails offline, and is sent once when it is tried again', async (t) => {
  const page = await open(t, 'chat');
  await page.waitForSelector(IDLE);
  await page.click('[name=offline]');
  await has(page, '.stream', 'Connecting');
  await page.type('[name=text]', '<b>hello</b>\n');
  await has(page, '.chat li:last-child .failed', 'You are offline');
  const row = await page.$('.chat li:last-child');
  await page.click('[name=offline]');
  await page.click('[name=resend]');
  await row.waitForSelector('a');
  await page.waitForSelector(IDLE);
  same(
    await page.$$eval('.chat span', (all) => all.filter(({ textContent }) => textContent === '<b>hello</b>').length),
    1,
  );
  same(await row.evaluate(({ dataset, isConnected }) => [+dataset.id, isConnected]), [
    (await api('messages/ids')).ids[0],
    true,
  ]);
});

test("an edit shows the server's message, and a bulk delete partly fails and is undone", async (t) => {
  const page = await open(t, 'admin?page=3');
  await page.waitForSelector(FULL);
  const ids = await rows(page);
  const [pinned, plain] = [ids.find((id) => id % 10 === 7), ids.find((id) => id % 10 === 3)];
  const field = `[data-id="${plain}"] [name=text]`;
  await page.locator(field).fill(' ');
  await page.keyboard.press('Enter');
  await has(page, '.failed', 'A message cannot be empty.');
  await page.locator(field).fill('mended');
  await Promise.all([
    page.waitForResponse((response) => response.request().method() === 'PATCH'),
    page.keyboard.press('Enter'),
  ]);
  same((await api(`messages?ids=${plain}`))[0].text, 'mended');

  const { total } = await api('messages/ids');
  for (const id of [pinned, plain]) await page.click(`[data-id="${id}"] [type=checkbox]`);
  await page.click('[name=delete]');
  await has(page, '.outcome', 'Deleted 1. Kept 1 pinned.');
  await has(page, '.total', (total - 1).toLocaleString('en'));
  same(
    (await rows(page)).filter((id) => id === pinned || id === plain),
    [pinned],
  );
  await page.click('[name=undo]');
  await showsRows(page, ids);
});

test('the export can be cancelled, has every message, and keeps a formula as text', async (t) => {
  const { id } = await post('=HYPERLINK("x")');
  const page = await open(t, 'admin');
  await page.waitForSelector(FULL);
  await page.evaluate(() => {
    window.csv = new Promise((resolve) => (URL.createObjectURL = (blob) => (resolve(blob.text()), '#admin')));
    HTMLAnchorElement.prototype.click = () => {};
  });
  await page.click('[name=export]');
  await page.waitForSelector('[aria-label=Export]:not([value="0"])');
  await page.click('[name=export]');
  await has(page, 'small', 'Cancelled.');
  await page.click('[name=export]');
  const csv = (await page.evaluate(() => window.csv)).trimEnd().split('\r\n');
  same([csv.length - 1, csv[1]], [(await api('messages/ids')).total, `"${id}","'=HYPERLINK(""x"")","false"`]);
});

// The demo's board, as a visitor uses it.

import { test } from 'node:test';
import { api, focused, has, intercept, keepChanging, open, same } from './visit.js';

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
  await has(page, '.notices p', 'Not saved');
  await isIn(page, id, 'done');
  same((await api(`features?ids=${id}`))[0].status, 'done');
});

test('once the project is held, a new filter and sort show the backend’s rows with no answer from it', async (t) => {
  const page = await open(t, 'board?area=http&deprecated=true');
  const { total } = await api('ids?area=http');
  // What was fetched before the stream opened is checked again.
  await has(page, '.stream', 'Live');
  await page.locator('[name=devtools]').click();
  await page.waitForFunction(
    (total) => document.querySelector('.pagefill-devtools')?.shadowRoot.textContent.includes(`of ${total})`),
    {},
    total,
  );
  await page.waitForNetworkIdle({ concurrency: 1 });
  await intercept(page, /api\/ids/, () => {});
  await page.select('[name=deprecated]', 'false');
  await page.select('[name=sort]', 'released');
  const { ids } = await api('ids?area=http&deprecated=false&status=planned&sort=released&limit=20');
  await isFull(page);
  same(
    await column(page, 'planned'),
    ids.map(({ id }) => id),
  );
});

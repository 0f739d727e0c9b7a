// The demo, as a visitor uses it.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  api,
  browser,
  demo,
  focused,
  FULL,
  has,
  idsOf,
  intercept,
  keepChanging,
  open,
  rows,
  same,
  says,
  showsRows,
  sources,
} from './visit.js';

/** The version of every feature that has not changed. */
const FIRST_VERSION = (await api('features?ids=0'))[0].version;

test('a cold page costs two requests; after a reload and a change of order, hits show while the batch of misses is held', async (t) => {
  const page = await open(t, 'pages', undefined, { readsAhead: false, isLive: false });
  await page.waitForSelector(FULL);
  same(
    page.requests.map(({ pathname }) => pathname),
    ['/api/ids', '/api/features'],
  );
  const before = await rows(page);
  await page.waitForFunction(() => parseFloat(document.querySelector('dl div:last-child dd').textContent) > 5);
  await page.goto('about:blank');
  while ((await idsOf('sort=votes')).every((id) => before.includes(id)))
    await api('simulate?votes=100', { method: 'POST' });
  const order = await idsOf('sort=votes');

  await page.setRequestInterception(true);
  const held = new Promise((resolve) =>
    page.on('request', (request) => (request.url().includes('/api/features') ? resolve(request) : request.continue())),
  );
  await page.goto(`${demo.url}/#pages`);
  const batch = await held;
  await page.waitForSelector('.skeleton');
  same(
    await sources(page),
    order.map((id) => (before.includes(id) ? 'disk' : 'pending')),
  );
  const { ids } = await api('ids?sort=votes&limit=12');
  // Beside the misses, the batch has the hits whose version has changed.
  const needed = ids
    .filter(({ id, version }) => !before.includes(String(id)) || version > FIRST_VERSION)
    .map(({ id }) => String(id));
  same(new URL(batch.url()).searchParams.get('ids').split(',').sort(), needed.sort());
  const top = () => page.$eval('.row:last-child', (row) => row.getBoundingClientRect().top);
  const topWhileFilling = await top();
  await batch.continue();
  await showsRows(page, order);
  same(await top(), topWhileFilling);
});

test('the first page shows while the engine is held back, on a first visit and on a reload', async (t) => {
  const context = await browser.createBrowserContext();
  t.after(() => context.close());
  async function visitWithNoEngine(panel, selector) {
    const page = await context.newPage();
    await page.setBypassServiceWorker(true);
    await page.setRequestInterception(true);
    const asked = new Promise((resolve) =>
      page.on('request', (request) => (request.url().includes('/engine') ? resolve() : request.continue())),
    );
    await page.goto(`${demo.url}/#${panel}`, { waitUntil: 'domcontentloaded' });
    await Promise.all([page.waitForSelector(selector), asked]);
    await page.close();
  }
  await visitWithNoEngine('compare', '.strategy-2 li.network');
  await visitWithNoEngine('pages', '.source.network');

  const page = await open(t, 'pages', context);
  await page.waitForFunction(() => parseFloat(document.querySelector('dl div:last-child dd')?.textContent) > 5);
  await page.close();
  await visitWithNoEngine('pages', '.source.disk');
});

test('a vote shows at once, rolls back offline, and reaches a second tab', async (t) => {
  const page = await open(t, 'pages');
  await page.waitForSelector(FULL);
  const [id] = await rows(page);
  const other = await open(t, 'pages', page.browserContext());
  await other.waitForSelector(FULL);
  await page.bringToFront();
  const [{ votes }] = await api(`features?ids=${id}`);
  const hasVotes = (tab, count) =>
    tab.waitForFunction(
      (id, count) => +document.querySelector(`[data-id="${id}"] .vote span`)?.textContent === count,
      { polling: 'mutation' },
      id,
      count,
    );
  await page.setRequestInterception(true);
  const sent = new Promise((resolve) =>
    page.on('request', (request) => (request.method() === 'POST' ? resolve(request) : request.continue())),
  );
  await page.focus('.vote');
  await page.keyboard.press('Enter');
  await hasVotes(page, votes + 1);
  await (await sent).continue();
  await hasVotes(other, votes + 1);
  await api(`features/${id}/vote`, { method: 'POST' });
  await Promise.all([hasVotes(page, votes + 2), hasVotes(other, votes + 2)]);

  await page.click('[name=offline]');
  await page.click('.vote');
  await page.waitForSelector('::-p-text(Not counted. You are offline.)');
  await hasVotes(page, votes + 2);
  await page.click('[name=Close]');
  await page.waitForSelector('::-p-text(Not counted)', { hidden: true });
});

test('search finds rows, and their text stays text', async (t) => {
  const [id] = await idsOf('sort=votes&q=css.properties.gap');
  await api(`features/${id}`, { method: 'PATCH', body: JSON.stringify({ note: '<img src=x>' }) });
  const page = await open(t, 'pages');
  await page.locator('[type=search]').fill('css.properties.gap ');
  await showsRows(page, await idsOf('sort=votes&q=css.properties.gap'));
  assert.match(await page.$eval('.row small', ({ textContent }) => textContent), /^<img src=x>/);
});

test('the feed holds new rows back, and goes on', async (t) => {
  const page = await open(t, 'feed');
  await page.waitForSelector(FULL);
  await page.click('[name=more]');
  const before = await idsOf('sort=votedAt').then(async (ids) => [...ids, ...(await idsOf('sort=votedAt&offset=12'))]);
  await showsRows(page, before);
  same(await focused(page), 'more');
  await api('features/5/vote', { method: 'POST' });
  await page.locator('::-p-text(Show 1 new)').click();
  await showsRows(page, ['5', ...before]);
});

test('the table jumps to the end of the data set, and a range of dates is right', async (t) => {
  const page = await open(t, 'table?sort=name', undefined, { readsAhead: false });
  await page.waitForSelector('[data-id]');
  await page.focus('.vote');
  await page.$eval('.scroller', (scroller) => (scroller.scrollTop = 1e9));
  const [last] = await idsOf(`sort=name&offset=${(await api('about')).features - 1}`);
  await page.waitForSelector(`[data-id="${last}"]`);
  assert.ok(page.requests.length <= 6);
  same(await page.evaluate(() => !!document.activeElement.closest('.scroller')), true);
  await page.click('[href="#dates"]');
  await showsRows(page, await idsOf('sort=released&since=2019-06-01&until=2021-03-01'));
});

test('pre-warming says how it has gone, and devtools show and clear what is held', async (t) => {
  const page = await open(t, 'pages');
  await page.locator('[name=devtools]').click();
  await page.$eval('[name=warm]', (button) => button.click());
  await has(page, '.notices p', 'Pre-warming: done.');
  const panel = (pattern) =>
    page.waitForFunction(
      (pattern) => new RegExp(pattern).test(document.querySelector('.pagefill-devtools').shadowRoot.textContent),
      {},
      pattern,
    );
  await panel('Hit ratio .*Requests.*features\\d+, \\d+.*Lists \\(2\\).*Items \\(100 of 20\\d\\d\\).*memory, disk');
  const press = (label, row) =>
    page.$eval(
      '.pagefill-devtools',
      (host, label, row) =>
        [...host.shadowRoot.querySelectorAll('button')]
          .find((button) => button.textContent === label && (!row || button.closest('tr').textContent.includes(row)))
          .click(),
      label,
      row,
    );
  await Promise.all([
    page.waitForRequest((request) => request.url().includes('sort=votes')),
    press('Invalidate', '"sort":"votes"'),
  ]);
  await press('Clear');
  await panel('Lists \\(1\\).*Items \\(\\d\\d\\)');
});

test('side by side, pagefill takes fewer bytes than the page cache, on a phone’s width too', async (t) => {
  const page = await open(t, 'compare');
  await page.setViewport({ width: 360, height: 800 });
  await page.waitForSelector('figcaption ::-p-text(over 15 page views)');
  const [, pages, pagefill] = await page.$$eval('[data-bytes]', (all) => all.map(({ dataset }) => +dataset.bytes));
  assert.ok(pagefill < 0.9 * pages, `${pagefill} of ${pages}`);
  same(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  assert.match(
    await page.$eval('.verdict', (line) => line.textContent),
    /you waited .* with pagefill, and downloaded \d+% less\.$/,
  );
});

test('the page, the sort, the search and the dates outlive a reload, and Back undoes them', async (t) => {
  const page = await open(t, 'pages');
  await page.locator('[type=search]').fill('grid');
  await page.select('[name=sort]', 'name');
  await showsRows(page, await idsOf('sort=name&q=grid'));
  await page.click('[name=Next]');
  await page.reload();
  await showsRows(page, await idsOf('sort=name&q=grid&offset=12'));
  await page.goBack();
  await showsRows(page, await idsOf('sort=name&q=grid'));

  await page.goto(`${demo.url}/#dates?first=2020-01-15&last=2020-01-15`);
  await showsRows(page, await idsOf('sort=released&since=2020-01-15&until=2020-01-16'));
  await page.focus('[name=first]');
  await page.keyboard.press('ArrowUp');
  await page.reload();
  await says(page, 'The first day is after the last one');
});

for (const [screen, nothing, text] of [
  ['compare?page=1', 'compare?q=zzzz', 'Nothing matches'],
  ['search', 'search?page=9999', 'The list ends before'],
  ['dates', 'dates?first=2021-02-30', '“2021-02-30” is no day'],
  ['pages', 'pages?q=zzzz', 'No feature has that'],
  ['table', 'table?q=zzzz', 'No feature has that'],
  ['dates', 'dates?first=1990-01-01&last=1990-01-02', 'No feature was first released'],
  ['feed', 'pages?page=9999', 'The list ends before'],
]) {
  test(`${screen} has words for ${nothing}, and says when it is offline or failing, and tries again`, async (t) => {
    const page = await open(t, nothing);
    const hasNoSkeleton = () => page.waitForSelector('.skeleton', { hidden: true });
    await says(page, text);
    await hasNoSkeleton();

    let answer = (request) => request.abort();
    await page.setRequestInterception(true);
    page.on('request', (request) =>
      /api\/(ids|pages|search)/.test(request.url()) ? answer(request) : request.continue(),
    );
    await page.goto(`${demo.url}/#${screen}`);
    await says(page, 'The backend cannot be reached');
    await hasNoSkeleton();

    answer = (request) => request.respond({ status: 500 });
    await page.locator('[name=retry]').click();
    await says(page, 'The backend answered with an error');
    answer = (request) => request.continue();
    await page.locator('[name=retry]').click();
    await page.waitForSelector('[data-id], .strategy-2 li.network');
  });
}

test('after Clear, the rows come back in every tab', async (t) => {
  const other = await open(t, 'table');
  await other.waitForSelector('[data-id]');
  const page = await open(t, 'pages', other.browserContext());
  await page.waitForSelector('.source.disk, .source.network');
  const reloads = [page, other].map((tab) => tab.waitForRequest((request) => /ids.*offset=0/.test(request.url())));
  await page.click('[name=clear]');
  await Promise.all(reloads);
  for (const tab of [page, other]) await tab.bringToFront().then(() => tab.waitForSelector('[data-id]'));
});

test('the devtools keep a button and its focus while they update, and leave most of a phone’s screen', async (t) => {
  const page = await open(t, 'pages');
  await page.setViewport({ width: 360, height: 800 });
  await page.locator('[name=devtools]').click();
  const button = await page.waitForFunction(() =>
    document.querySelector('.pagefill-devtools')?.shadowRoot.querySelector('td button'),
  );
  await button.focus();
  const age = await button.evaluate((button) => button.closest('tr').cells[1].textContent);
  await page.waitForFunction((button, age) => button.closest('tr').cells[1].textContent !== age, {}, button, age);
  assert.ok(await button.evaluate((button) => button.getRootNode().activeElement === button));
  assert.ok((await page.$eval('.pagefill-devtools', (host) => host.getBoundingClientRect().height)) < 360);
});

test('the open devtools cover no vote button at 1280 by 800, and cut no Level on a phone', async (t) => {
  const page = await open(t, 'pages');
  await page.setViewport({ width: 1280, height: 800 });
  await page.locator('[name=devtools]').click();
  await page.waitForFunction(() => document.querySelector('.pagefill-devtools')?.shadowRoot.querySelector('td button'));
  const edge = (selector, side) => page.$eval(selector, (element, side) => element.getBoundingClientRect()[side], side);
  assert.ok((await edge('.vote', 'right')) < (await edge('.pagefill-devtools', 'left')));
  await page.setViewport({ width: 360, height: 800 });
  const isCut = ({ shadowRoot }) =>
    [...shadowRoot.querySelectorAll('td:nth-child(3)')].some((cell) => cell.scrollWidth > cell.clientWidth);
  same(await page.$eval('.pagefill-devtools', isCut), false);
});

test('a vote that is cut off in flight has an unknown result, and one that the backend refuses rolls back', async (t) => {
  const page = await open(t, 'pages?sort=name');
  await page.waitForSelector(FULL);
  const votes = await page.$eval('.vote span', ({ textContent }) => textContent);
  await page.click('[name=failing]');
  await page.click('.vote');
  await has(page, '.notices p', 'Not counted. The backend answered with an error');
  same(await page.$eval('.vote span', ({ textContent }) => textContent), votes);
  await intercept(page, /POST/, (request) => request.abort());
  await page.click('.vote');
  await has(page, '.notices p', 'It is not known whether it was counted');
  await page.click('[name=offline]');
  await page.click('[name=warm]');
  await has(page, '.notices p', 'Pre-warming: failed. You are offline.');
});

test('Compare has one figure for its cards and its sentence, and its tour goes on after Offline', async (t) => {
  const page = await open(t, 'compare');
  await has(page, 'figcaption ', 'over 2 page views');
  await page.click('[name=offline]');
  await says(page, 'You are offline');
  await page.click('[name=offline]');
  await has(page, 'figcaption ', 'over 9 page views');
  await page.click('[name=tour]');
  const read = () => [
    ...[...document.querySelectorAll('[data-bytes]')].map(({ dataset }) => +dataset.bytes),
    document.querySelector('.verdict').textContent,
  ];
  const [, , before] = await page.evaluate(read);
  await api('simulate?votes=200', { method: 'POST' });
  await page.waitForFunction(
    (bytes) => document.querySelector('.strategy-2 b').dataset.bytes > bytes + 20_000,
    {},
    before,
  );
  const [, pages, pagefill, verdict] = await page.evaluate(read);
  const percent = Math.round(100 * (1 - pagefill / pages));
  assert.ok(
    verdict.endsWith(percent ? `${Math.abs(percent)}% ${percent > 0 ? 'less' : 'more'}.` : 'as much.'),
    verdict,
  );
  await has(page, '.strategy-2 span', 'Requests');
});

test('the table keeps its place after Clear and Back, and the focus stays with its row', async (t) => {
  keepChanging(t);
  const page = await open(t, 'table?sort=name');
  await page.waitForSelector('[data-id]');
  await page.$eval('.scroller', (scroller) => (scroller.scrollTop = 15_000 * 52));
  const [id] = await idsOf('sort=name&offset=15000');
  await page.waitForSelector(`[data-id="${id}"]`);
  page.requests.length = 0;
  await Promise.all([page.waitForResponse((reply) => /ids.*offset=149/.test(reply.url())), page.click('[name=clear]')]);
  await page.waitForSelector(`[data-id="${id}"]`);
  assert.ok(page.requests.length < 10, `${page.requests.length} requests`);
  await page.click('[href="#feed"]');
  await page.goBack();
  await page.waitForSelector(`[data-id="${id}"]`);
  same(await page.$eval('.scroller', ({ scrollTop }) => scrollTop), 15_000 * 52);

  await page.goto(`${demo.url}/#table?sort=votes&area=manifests`);
  await page.waitForSelector('.row:nth-child(9) .vote');
  await page.focus('.row:nth-child(9) .vote');
  const voted = [];
  page.on('request', (request) => request.method() === 'POST' && voted.push(request.url()));
  for (let count = 0; count < 12; count++)
    await Promise.all([page.waitForResponse((reply) => reply.url().endsWith('/vote')), page.keyboard.press('Enter')]);
  same([voted.length, new Set(voted).size], [12, 1]);
});

test('Compare counts the replies to requests that were given up', async (t) => {
  const page = await open(t, 'compare?sort=name');
  await has(page, '.verdict', 'Beside');
  const lengths = [];
  await intercept(page, /api\/(ids|pages|features)/, (request) => {
    lengths.push(fetch(request.url()).then(({ headers }) => +headers.get('content-length')));
    request.continue();
  });
  const sum = () =>
    [...document.querySelectorAll('[data-bytes]')].reduce((sum, { dataset }) => sum + +dataset.bytes, 0);
  const before = await page.evaluate(sum);
  for (const area of ['api', 'css', 'html', 'javascript']) await page.select('[name=area]', area);
  await page.waitForNetworkIdle({ concurrency: 1 });
  const sent = (await Promise.all(lengths)).reduce((sum, length) => sum + length);
  await page.waitForFunction(`(${sum})() >= ${before + sent}`);
});

test('the feed’s rows stay when a vote for one of them is pushed while new rows wait', async (t) => {
  const page = await open(t, 'feed');
  await Promise.all([page.waitForSelector(FULL), has(page, '.stream', 'Live')]);
  const before = await rows(page);
  for (const id of [11, 12]) await api(`features/${id}/vote`, { method: 'POST' });
  await has(page, '[name=new]', 'Show 2 new');
  for (const [count, id] of [before[5], before[0], 11].entries()) {
    await api(`features/${id}/vote`, { method: 'POST' });
    await has(page, '[name=new]', `Show ${Math.min(count + 3, 4)} new`);
  }
  await api('features/13/vote', { method: 'POST' });
  await has(page, '[name=new]', 'Show 5 new');
  same((await rows(page)).slice(0, 10), before.slice(1).toSpliced(4, 1));
});

test('a pre-warm that Clear has stopped says so', async (t) => {
  const page = await open(t, 'pages');
  await page.locator('[name=devtools]').click();
  await page.$eval('[name=warm]', (button) => button.click());
  await has(page, '.notices p', 'so far');
  await page.$eval('.pagefill-devtools', ({ shadowRoot }) =>
    [...shadowRoot.querySelectorAll('button')].find((button) => button.textContent === 'Clear').click(),
  );
  await has(page, '.notices p', 'Pre-warming: failed. The cache was cleared.');
});

test('below 1,100 px the devtools cover nothing', async (t) => {
  const page = await open(t, 'pages');
  await page.locator('[name=devtools]').click();
  for (const width of [900, 360]) {
    await page.setViewport({ width, height: 700 });
    const edge = (selector, side) => page.$eval(selector, (it, side) => it.getBoundingClientRect()[side], side);
    await page.waitForSelector('.pagefill-devtools');
    assert.ok((await edge('#app', 'bottom')) <= (await edge('.pagefill-devtools', 'top')), `${width}`);
  }
});

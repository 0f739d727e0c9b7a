// The demo's search, chat and admin table, as a visitor uses them.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  api,
  frames,
  FULL,
  has,
  intercept,
  keepChanging,
  open,
  paste,
  post,
  rows,
  same,
  says,
  showsRows,
} from './visit.js';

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
  await paste(page, '[type=search]', '<img src');
  await has(page, 'mark', '<img src');
  same([await rows(page), await page.$('main img')], [['5'], null]);
});

test('a permalink opens in the middle, and neither direction moves what the reader sees', async (t) => {
  const page = await open(t, 'chat?at=1500');
  await page.waitForSelector(IDLE);
  assert.ok(Math.abs((await topOf(page, 1500)) - 220) < 40);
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
      assert.ok(Math.abs((await topOf(page, id)) - before) <= 1, `row ${id} has jumped`);
      const shown = await lines(page);
      assert.ok(shown.length <= 120 && shown.every((id, index) => id === shown[0] + index));
    }
  }
  await has(page, '.stream', 'Live');
  await post('far below');
  await (await has(page, '[name=newest]', '1 new')).click();
  await has(page, '.chat li:last-child', 'far below');
  same(new URL(page.url()).hash, '#chat');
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
  await page.reload();
  await has(page, '.chat li:last-child .failed', 'The page was reloaded');
  await page.click('[name=offline]');
  const row = await page.$('.chat li:last-child');
  await page.click('[name="Try again"]');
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
  await paste(page, field, ' ');
  await page.keyboard.press('Enter');
  await has(page, '.failed', 'A message cannot be empty.');
  await paste(page, field, 'mended');
  await Promise.all([
    page.waitForResponse((response) => response.request().method() === 'PATCH'),
    page.keyboard.press('Tab'),
  ]);
  same(await page.$('.failed'), null);
  same((await api(`messages?ids=${plain}`))[0].text, 'mended');

  const { total } = await api('messages/ids');
  for (const id of [pinned, plain]) await page.click(`[data-id="${id}"] [type=checkbox]`);
  await api('messages/delete', { method: 'POST', body: JSON.stringify({ ids: [ids.find((id) => id % 10 === 4)] }) });
  await has(page, '.total', (total - 1).toLocaleString('en'));
  await page.click('[name=delete]', { count: 2 });
  await has(page, '.notices p', 'Deleted 1. Kept 1 pinned.');
  await has(page, '.total', (total - 2).toLocaleString('en'));
  same(
    (await rows(page)).filter((id) => id === pinned || id === plain),
    [pinned],
  );
  await page.click('[href="#feed"]');
  await page.goBack();
  await page.locator('[name=Undo]').click();
  await page.waitForSelector(`[data-id="${plain}"]`);
});

test('the export can be cancelled, has every message, and keeps a formula as text', async (t) => {
  const { id } = await post('=HYPERLINK("é 日本")');
  const page = await open(t, 'admin');
  await page.waitForSelector(FULL);
  await page.evaluate(() => {
    window.csv = new Promise(
      (resolve) =>
        (URL.createObjectURL = (blob) => (
          resolve(blob.arrayBuffer().then((bytes) => new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes))),
          '#admin'
        )),
    );
    HTMLAnchorElement.prototype.click = () => {};
  });
  await page.click('[name=export]');
  await has(page, '.notices p', 'so far');
  await page.click('[href="#feed"]');
  await page.locator('[name=Cancel]').click();
  await has(page, '.notices p', 'Export: cancelled.');
  await page.goBack();
  await page.waitForSelector(FULL);
  await page.click('[name=export]');
  const csv = (await page.evaluate(() => window.csv)).trimEnd().split('\r\n');
  same(
    [csv[0], csv.length - 1, csv[1]],
    ['\ufeffid,text,pinned', (await api('messages/ids')).total, `"${id}","'=HYPERLINK(""é 日本"")","false"`],
  );
});

test('offline, a facet keeps its count, and an unknown count shows no number', async (t) => {
  const page = await open(t, 'search?q=grid');
  const counts = () => page.$$eval('.facets button', (all) => all.map(({ textContent }) => textContent.trim()));
  await has(page, '[name=css] small', (await api('search?q=grid')).facets.css);
  const before = await counts();
  await page.click('[name=offline]');
  await page.click('[name=css]');
  await says(page, 'You are offline');
  same(await counts(), before);
  await page.type('[type=search]', '-');
  same(
    await counts(),
    before.map((text) => text.split(' ')[0]),
  );
});

test('the admin table holds still while someone edits or selects, and offers the new rows', async (t) => {
  const page = await open(t, 'admin');
  await page.waitForSelector(FULL);
  await has(page, '.stream', 'Live');
  const ids = await rows(page);
  const field = `[data-id="${ids[9]}"] [name=text]`;
  await paste(page, field, 'half');
  for (let count = 0; count < 13; count++) await post('pushes it off the page');
  await has(page, '.total', (await api('messages/ids')).total.toLocaleString('en'));
  await page.keyboard.type(' and half');
  await page.click(`[data-id="${ids[0]}"] [type=checkbox]`);
  await page.click('[name=failing]');
  same([await rows(page), await page.$eval(field, ({ value }) => value)], [ids, 'half and half']);
  await page.type(field, '!');
  await page.click('[name=new]');
  await has(page, '[name=delete]', 'Delete 0');
  await has(page, '.notices p', 'Not saved. The backend answered with an error (500).');
  await page.click('[name=failing]');
  await Promise.all([
    page.waitForResponse((reply) => reply.request().method() === 'PATCH'),
    page.click('[name="Try again"]'),
  ]);
  assert.match((await api(`messages?ids=${ids[9]}`))[0].text, /!/);
});

test('a row that someone else has deleted is not called pinned', async (t) => {
  const page = await open(t, 'admin?page=9');
  await page.waitForSelector(FULL);
  const id = (await rows(page)).find((id) => id % 10 === 2);
  await intercept(page, /POST .*delete/, async (request) => {
    await api('messages/delete', { method: 'POST', body: request.postData() });
    await request.continue();
  });
  await page.click(`[data-id="${id}"] [type=checkbox]`);
  await page.click('[name=delete]');
  await has(page, '.notices p', 'Deleted 0. Someone else had deleted 1.');
  await page.goto(page.url().replace(/#.*/, `#chat?at=${id}`));
  await says(page, `Message ${id} has been deleted`);
});

test('the chat keeps a draft, lets a long message be edited, and gives up on a send that hangs', async (t) => {
  keepChanging(t);
  const page = await open(t, 'chat');
  await page.waitForSelector(IDLE);
  const draft = () => page.$eval('[name=text]', ({ value }) => value);
  await paste(page, '[name=text]', 'x'.repeat(201));
  await page.$eval('.chat a', (link) => link.click());
  await page.waitForSelector('.chat [aria-current]');
  await page.focus('[name=text]');
  await page.keyboard.press('Enter');
  await has(page, '.chat .failed', 'Not sent. A message has at most 200');
  await page.$eval('[name=Edit]', (button) => button.click());
  same(await draft(), 'x'.repeat(201));
  await intercept(page, /POST .*messages$/, () => {});
  await page.evaluate(() => void (AbortSignal.timeout = AbortSignal.timeout.bind(AbortSignal, 50)));
  await paste(page, '[name=text]', 'hangs');
  await page.keyboard.press('Enter');
  await has(page, '.chat .failed', 'It is not known whether it was sent. The backend took too long.');
});

test('on a phone, a link opens with its message in sight, the list is one Tab stop, and names can be read', async (t) => {
  keepChanging(t);
  const page = await open(t, 'pages?q=zzzz');
  await page.setViewport({ width: 360, height: 800 });
  await page.goto(page.url().replace(/#.*/, '#chat?at=2730'));
  await page.waitForSelector(IDLE);
  const top = await page.$eval('.chat [aria-current]', (row) => row.offsetTop - row.parentElement.scrollTop);
  assert.ok(top > 0 && top < 380, `${top}`);
  await page.focus('.chat');
  await page.keyboard.press('ArrowDown');
  same(await page.evaluate(() => document.activeElement.tagName), 'A');
  await page.keyboard.press('Tab');
  same(await page.evaluate(() => document.activeElement.name), 'text');

  for (const screen of ['search', 'pages', 'table', 'board']) {
    await page.goto(page.url().replace(/#.*/, `#${screen}?q=${screen === 'board' ? 'script' : 'grid-template'}`));
    await page.waitForSelector('.row b');
    const isCut = (all) =>
      all.some((name) => name.scrollWidth > name.clientWidth || name.scrollHeight > name.clientHeight + 1);
    same(
      [screen, await page.$$eval('.row b', isCut), await page.evaluate(() => document.documentElement.scrollWidth)],
      [screen, false, 360],
    );
  }
});

test('an edit that is saved by "Try again" leaves a clean cell', async (t) => {
  const page = await open(t, 'admin?page=5');
  await page.waitForSelector(FULL);
  await page.click('[name=failing]');
  await paste(page, '[data-id] [name=text]', 'second try');
  await page.keyboard.press('Enter');
  await page.waitForSelector('[aria-invalid=true]');
  await page.click('[name=failing]');
  await page.click('.notices [name="Try again"]');
  await page.waitForSelector('[aria-invalid=true]', { hidden: true });
  same(await page.$eval('[data-id] [name=text]', ({ value }) => value), 'second try');
});

for (const screen of ['admin', 'search']) {
  test(`${screen}: no row shows under the number of another page`, async (t) => {
    const page = await open(t, screen, undefined, { readsAhead: false });
    await page.waitForSelector(FULL);
    await intercept(page, /api\/(search|messages\/ids)/, () => {});
    await page.click('[name=Next]');
    await has(page, '.pager span', 'Page 2');
    same(await page.$('[data-id]'), null);
  });
}

test('a last day far in the future takes a few requests', async (t) => {
  const page = await open(t, `dates?first=2019-06-01&last=2099-12-31`);
  await page.waitForSelector(FULL);
  const years = page.requests.flatMap(({ searchParams }) => searchParams.get('since')?.slice(0, 4) ?? []);
  assert.ok(Math.max(...years) <= new Date().getFullYear() + 2, `${years}`);
});

test('the table keeps its place when the phone is turned', async (t) => {
  const page = await open(t, 'table?sort=name');
  await page.setViewport({ width: 360, height: 700 });
  await page.waitForSelector('[data-id]');
  await page.$eval('.scroller', (scroller) => (scroller.scrollTop = 1000 * 76));
  const [{ id }] = (await api('ids?sort=name&offset=1000&limit=1')).ids;
  await page.waitForSelector(`[data-id="${id}"]`);
  await page.setViewport({ width: 700, height: 360 });
  await page.waitForFunction(() => document.querySelector('.scroller').scrollTop === 1000 * 52);
  await page.waitForSelector(`[data-id="${id}"]`);
});

const topOf = (page, id) => page.$eval(`[data-id="${id}"]`, (row) => row.offsetTop - row.parentElement.scrollTop);
const deleteMessages = (ids) => api('messages/delete', { method: 'POST', body: JSON.stringify({ ids }) });

for (const count of [40, 130]) {
  test(`from an old message, touching the bottom brings the next of ${count} new ones, and skips none`, async (t) => {
    const [last] = (await api('messages/ids')).ids;
    const page = await open(t, `chat?at=${last - 10}`);
    await Promise.all([page.waitForSelector(`${IDLE}[data-id="${last}"]`), has(page, '.stream', 'Live')]);
    for (let sent = 0; sent < count; sent++) await post('comes meanwhile');
    await has(page, '[name=newest]', `${count} new`);
    await page.$eval('.chat', (chat) => (chat.scrollTop = 1e9));
    await page.waitForSelector(`${IDLE}[data-id="${last + 1}"]`);
    await frames(page);
    const top = await topOf(page, last);
    assert.ok(top > 0 && top < 440, `${top}`);
  });
}

test('the chat stays in place when the message at the top of the view is deleted', async (t) => {
  const page = await open(t, 'chat?at=900');
  await Promise.all([page.waitForSelector(IDLE), has(page, '.stream', 'Live')]);
  await page.$eval('.chat', (chat) => (chat.scrollTop = chat.querySelector('[data-id="902"]').offsetTop));
  await frames(page);
  await page.waitForSelector(IDLE);
  const before = await topOf(page, 905);
  await deleteMessages([902]);
  await page.waitForSelector('[data-id="902"]', { hidden: true });
  await page.waitForSelector(IDLE);
  same(await topOf(page, 905), before);
});

test('a delete whose reply is lost says what went, and offers Undo', async (t) => {
  const page = await open(t, 'admin?page=20');
  await page.waitForSelector(FULL);
  const ids = await rows(page);
  const [pinned, plain] = [7, 3].map((digit) => ids.find((id) => id % 10 === digit));
  await intercept(page, /POST .*delete/, async (request) => {
    await deleteMessages(JSON.parse(request.postData()).ids);
    await request.abort();
  });
  for (const id of [pinned, plain]) await page.click(`[data-id="${id}"] [type=checkbox]`);
  await page.click('[name=delete]');
  await has(page, '.notices p', 'Deleted 1. Kept 1 pinned.');
  await page.click('[name=Undo]');
  await page.waitForSelector(`[data-id="${plain}"]`);
});

test('what is typed outlasts another screen, and an unsent message outlasts Clear', async (t) => {
  const page = await open(t, 'admin?page=7');
  const leaveAndReturn = async () => {
    await page.evaluate(() => (location.hash = '#feed'));
    await page.waitForSelector('[name=more]');
    await page.goBack();
  };
  await page.waitForSelector(FULL);
  await page.click('[name=offline]');
  const field = `[data-id="${(await rows(page))[0]}"] [name=text]`;
  await paste(page, field, 'half an edit');
  await leaveAndReturn();
  same(await (await page.waitForSelector(field)).evaluate(({ value }) => value), 'half an edit');

  await page.click('[href="#chat"]');
  await page.waitForSelector('form');
  await page.type('form [name=text]', 'unsent\nhalf a message');
  await has(page, '.chat .failed', 'Not sent');
  await leaveAndReturn();
  await has(page, '.chat li', 'unsent');
  await page.click('[name=offline]');
  await page.waitForSelector('.chat a');
  await Promise.all([
    page.waitForRequest((request) => request.url().includes('messages/ids')),
    page.click('[name=clear]'),
  ]);
  await page.waitForSelector(`${IDLE} a`);
  await has(page, '.chat li:last-child', 'unsent');
  same(await page.$eval('form [name=text]', ({ value }) => value), 'half a message');
});

test('on a phone, the rows of Compare and Admin can be read', async (t) => {
  const page = await open(t, 'compare?sort=name');
  await page.setViewport({ width: 360, height: 800 });
  const isCut = (all) => all.some((it) => it.scrollWidth > it.clientWidth || it.scrollHeight > it.clientHeight + 1);
  await page.waitForSelector('.strategy-2 li.network');
  same(await page.$$eval('.columns li', isCut), false);
  await page.evaluate(() => (location.hash = '#admin?page=11'));
  await page.waitForSelector(FULL);
  same(
    [await page.$$eval('[name=text]', isCut), await page.evaluate(() => document.documentElement.scrollWidth)],
    [false, 360],
  );
});

// Rows of whole pages that have fewer fields than their items.

import { NEW, PAGES, record, same, setup, test, watch } from '../kit.js';

/** A backend whose pages have only IDs, titles and the authors' IDs. */
function summarised(options) {
  const kit = setup({ count: 1, list: { pages: PAGES }, ...options });
  const post = () => kit.backend.edit(1, { author: { id: 5, name: 'Ann' } });
  kit.backend.intercept = (url) => {
    const { id, title } = kit.backend.posts.get(1);
    if (url.startsWith('/pages')) return { rows: [{ id, title, author: { id: 5 } }], total: 1 };
  };
  return { ...kit, full: post() };
}

test('a summary that agrees with the copy leaves it as it is', async () => {
  const { posts, list, backend, full } = summarised();
  const { items } = (await watch(posts.item(1))).getSnapshot();
  const page = await list.page(NEW).settled();
  same([page.items, page.items[0] === items[0], page.isStale, backend.take('/items').length], [[full], true, false, 1]);
});

test('a summary with news shows them at once, loses no field, and has the item fetched again', async () => {
  const { posts, list, backend, full } = summarised();
  const view = await watch(posts.item(1));
  const [snapshots, edited] = [record(view), backend.edit(1, { title: 'new', score: 7 })];
  const gate = backend.hold('/items');
  record(list.page(NEW));
  await gate.arrived;
  same([view.getSnapshot().items, view.getSnapshot().isStale], [[{ ...full, title: 'new' }], true]);
  gate.release();
  same([(await view.settled()).items, view.getSnapshot().isStale], [[edited], false]);
  same(new Set(snapshots.map(({ items }) => items[0].author.name)), new Set(['Ann']));
});

test('a summary does not replace a fuller copy that is only on disk', async () => {
  const first = summarised();
  await first.posts.get(1);
  const second = await first.reopen({ list: { pages: PAGES } });
  await second.list.page(NEW).settled();
  same(await (await second.reopen()).posts.get(1), first.full);
});

test("with whole pages alone, one list keeps another's fields, and takes away its own", async () => {
  const { posts, list, backend, full } = summarised({ posts: { items: undefined } });
  const detailed = await watch(posts.list('detailed', { pages: () => [backend.posts.get(1)], paging: 'all' }).page());
  const summaries = await watch(list.page(NEW));
  backend.take();
  await posts.invalidate();
  await Promise.all([summaries.settled(), detailed.settled()]);
  same([detailed.getSnapshot().items, backend.take().length], [[full], 1]);
  backend.posts.set(1, { id: 1, title: 'bare' });
  same((await detailed.refresh()).items, [{ id: 1, title: 'bare' }]);
});

// The Vue composables.

import { useFeed, useItem, useItems, usePage, useWindow, useWrite } from 'pagefill/vue';
import { createApp, createSSRApp, h, nextTick, reactive, ref, watchEffect } from 'vue';
import { renderToString } from 'vue/server-renderer';
import { assert, defer, mountPoint, NEW, patch, same, setup, test } from '../kit.js';

function mount(setup, create = createApp, point = mountPoint()) {
  const app = create({ setup });
  app.mount(point.element);
  defer(() => app.unmount());
  return point;
}

const text = ({ rows }) => rows.value.map((row) => row.item?.title ?? '…').join() || 'blank';

test('Vue: usePage follows reactive params, and keepPreviousData never goes blank', async () => {
  const { list, backend } = setup();
  const [params, page] = [reactive({ sort: 'new' }), ref(1)];
  const { shows, texts } = mount(() => {
    const result = usePage(list, params, () => ({ page: page.value, size: 1, keepPreviousData: true }));
    return () => text(result) + (result.isPreviousData.value ? ' (previous)' : '');
  });
  await shows('post 30');
  texts.length = 0;
  page.value = 2;
  await shows('post 29');
  params.sort = 'old';
  await shows('post 2');
  same([texts[0], texts.includes('blank'), backend.take().length], ['post 30 (previous)', false, 6]);
});

test('Vue: useFeed, useWindow and useItem', async () => {
  const { list, posts } = setup();
  const [start, id] = [ref(0), ref()];
  const { shows, element } = mount(() => {
    const [feed, { rowAt }, { state }] = [
      useFeed(list, NEW, { size: 1 }),
      useWindow(list, NEW, () => ({ start: start.value, count: 2 })),
      useItem(posts, id),
    ];
    return () =>
      h(
        'button',
        { onClick: feed.fetchNextPage },
        [text(feed), rowAt.value(start.value)?.item?.title, state.value].join('|'),
      );
  });
  await shows('post 30|post 30|pending');
  element.firstChild.click();
  [start.value, id.value] = [20, 99];
  await shows('post 30,post 29|post 10|missing');
});

test('Vue: initialData renders on a server, and hydrates with no mismatch', async () => {
  const initialData = { items: [{ id: 30, title: 'from the server' }], total: 30 };
  const page = (list) => () => {
    const result = usePage(list, NEW, { size: 1, initialData });
    return () => h('p', text(result));
  };
  const { list } = setup();
  await list.page(NEW, { size: 1 }).settled();
  const [point, errors] = [mountPoint(), []];
  point.element.innerHTML = await renderToString(
    createSSRApp({ setup: page(setup({ cache: { active: false } }).list) }),
  );
  same(point.element.textContent, 'from the server');
  patch(console, 'error', () => (message) => errors.push(message));
  await mount(page(list), createSSRApp, point).shows('post 30');
  assert.isEmpty(errors);
});

test('Vue: an effect that calls refresh does not come to depend on the snapshot', async () => {
  const { list } = setup();
  const refreshes = [];
  mount(() => {
    const result = usePage(list, NEW, { size: 1 });
    watchEffect(() => refreshes.length < 5 && refreshes.push(result.refresh()));
    return () => text(result);
  });
  await refreshes[0].then(nextTick);
  same(refreshes.length, 1);
});

test("Vue: useWrite, useItems, an item's refresh, newRows and keepPreviousData: 'complete'", async () => {
  const { list, posts, backend } = setup();
  const [page, newRows] = [ref(1), ref('hold')];
  let write, detail;
  const { shows, texts } = mount(() => {
    [write, detail] = [useWrite((id) => posts.update(id, () => id * 2, { lists: [] })), useItem(posts, 1)];
    const paged = usePage(list, { sort: 'old' }, () => ({ page: page.value, size: 1, keepPreviousData: 'complete' }));
    const [feed, some] = [useFeed(list, NEW, () => ({ size: 1, newRows: newRows.value })), useItems(posts, () => [3])];
    return () => [text(paged), detail.item.value?.title, text(feed), text(some), write.data.value].join(';');
  });
  await shows('post 1;post 1;post 30;post 3;');
  texts.length = 0;
  await list.add(NEW, backend.add(31).id);
  [page.value, newRows.value] = [2, 'show'];
  backend.edit(1, { title: 'new' });
  await Promise.all([write.run(4), detail.refresh()]);
  await shows('post 2;new;post 31,post 30;post 3;8');
  assert.isFalse(texts.some((text) => /^(…|blank)/.test(text)));
});

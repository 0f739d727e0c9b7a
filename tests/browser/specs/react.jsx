// The React hooks, under StrictMode.

import { useFeed, useItem, usePage, useWindow } from 'pagefill/react';
import { Activity, memo, startTransition, StrictMode, Suspense, use } from 'react';
import { flushSync } from 'react-dom';
import { createRoot, hydrateRoot } from 'react-dom/client';
import { renderToString } from 'react-dom/server';
import { assert, defer, mountPoint, NEW, same, setup, test } from '../kit.js';

function mount() {
  const point = mountPoint();
  const root = createRoot(point.element);
  defer(() => root.unmount());
  return { ...point, render: (node) => root.render(<StrictMode>{node}</StrictMode>) };
}

const text = ({ rows }) => rows.map((row) => row.item?.title ?? '…').join() || 'blank';

test('React: params compare by value, StrictMode makes no extra request, and a memoised row renders only when it changes', async () => {
  const { list, posts, backend } = setup();
  const rendered = new Set();
  const Row = memo(({ row }) => (rendered.add(row.id), `${row.item?.title};`));
  const Page = ({ params }) => usePage(list, params, { size: 2 }).rows.map((row) => <Row key={row.id} row={row} />);
  const { render, shows } = mount();
  render(<Page params={{ sort: null, a: 1 }} />);
  await shows('post 30;post 29;');
  same([backend.take().length, backend.requests.some(({ signal }) => signal.aborted)], [2, false]);
  rendered.clear();
  render(<Page params={{ a: 1, sort: null }} />);
  await posts.update(29, () => backend.edit(29, { title: 'new' }), { useResult: true, lists: [] });
  await shows('post 30;new;');
  same([[...rendered], backend.take()], [['29'], []]);
});

test('React: with keepPreviousData the list never goes blank, and shows nothing of an old scope', async () => {
  const { list, cache, backend } = setup();
  const Page = ({ page }) => {
    const result = usePage(list, NEW, { page, size: 1, keepPreviousData: true });
    return text(result) + (result.isPreviousData ? ' (previous)' : '');
  };
  const { render, shows, texts } = mount();
  render(<Page page={1} />);
  await shows('post 30');
  texts.length = 0;
  render(<Page page={2} />);
  await shows('post 29');
  same([texts[0], texts.includes('blank')], ['post 30 (previous)', false]);
  const gate = backend.hold('/ids');
  render(<Page page={3} />);
  await Promise.all([gate.arrived, shows('post 29 (previous)')]);
  backend.hold('/ids');
  backend.hold('/ids');
  cache.setScope('other');
  await shows('blank');
});

test('React: a render that is thrown away, or is not enabled, fetches nothing', async () => {
  const { list, posts, backend, cache } = setup();
  const [never, reached] = [new Promise(() => {}), Promise.withResolvers()];
  const Suspends = () => (usePage(list, NEW), reached.resolve(), use(never));
  const Item = ({ enabled }) => useItem(posts, 1, { enabled }).state;
  const { render, shows } = mount();
  render(
    <Suspense>
      <Item enabled={false} />
    </Suspense>,
  );
  await shows('pending');
  startTransition(() =>
    render(
      <Suspense>
        <Suspends />
      </Suspense>,
    ),
  );
  await reached.promise;
  await cache.apply([]);
  same(backend.take(), []);
  render(
    <Suspense>
      <Item enabled />
    </Suspense>,
  );
  await shows('ready');
});

test('React: useFeed, useWindow and useItem', async () => {
  const { list, posts } = setup();
  const App = ({ start }) => {
    const feed = useFeed(list, NEW, { size: 1 });
    const { rowAt } = useWindow(list, NEW, { start, count: 2 });
    return (
      <button onClick={feed.fetchNextPage}>
        {[text(feed), rowAt(start)?.item?.title, useItem(posts, 99).state].join('|')}
      </button>
    );
  };
  const { render, shows, element } = mount();
  render(<App start={0} />);
  await shows('post 30|post 30|missing');
  element.firstChild.click();
  render(<App start={20} />);
  await shows('post 30,post 29|post 10|missing');
});

test('React: initialData renders on a server, and hydrates with no mismatch over a cache that knows better', async () => {
  const initialData = { items: [{ id: 30, title: 'from the server' }], total: 30 };
  const Page = ({ list }) => <p>{text(usePage(list, NEW, { size: 1, initialData }))}</p>;
  const { list } = setup();
  await list.page(NEW, { size: 1 }).settled();
  const { element, shows } = mountPoint();
  element.innerHTML = renderToString(<Page list={setup({ cache: { active: false } }).list} />);
  same(element.textContent, 'from the server');
  const errors = [];
  const root = hydrateRoot(element, <Page list={list} />, { onRecoverableError: (error) => errors.push(error) });
  defer(() => root.unmount());
  await shows('post 30');
  assert.isEmpty(errors);
});

test('React: useWindow keeps the range of setRange when Activity shows it again', async () => {
  const { list } = setup();
  let setRange;
  const Table = ({ label }) => {
    const result = useWindow(list, NEW, { start: 0, count: 1 });
    ({ setRange } = result);
    return `${text(result)} ${label}`;
  };
  const { render, shows, element } = mount();
  const show = (mode, label) =>
    flushSync(() =>
      render(
        <Activity mode={mode}>
          <Table label={label} />
        </Activity>,
      ),
    );
  show('visible', 'first');
  await shows('post 30 first');
  setRange(5, 1);
  await shows('post 25 first');
  show('hidden', 'hidden');
  show('visible', 'again');
  same(element.textContent, 'post 25 again');
});

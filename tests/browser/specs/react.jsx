// The React hooks, under StrictMode.

import { useFeed, useItem, useItems, usePage, useWindow, useWrite } from 'pagefill/react';
import { Activity, memo, startTransition, Suspense, use } from 'react';
import { flushSync } from 'react-dom';
import { hydrateRoot } from 'react-dom/client';
import { renderToString } from 'react-dom/server';
import { assert, defer, mountPoint, NEW, same, setup, slowWrite, test } from '../kit.js';
import { mount, text } from './render.jsx';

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

test("React: keepPreviousData: 'complete' shows no skeleton, and newRows keeps the view", async () => {
  const { list, backend } = setup();
  const Page = ({ page }) => text(usePage(list, NEW, { page, size: 1, keepPreviousData: 'complete' }));
  const Feed = ({ newRows }) => text(useFeed(list, NEW, { size: 1, newRows }));
  const { render, shows, texts } = mount();
  render(<Page page={1} />);
  await shows('post 30');
  texts.length = 0;
  render(<Page page={2} />);
  await shows('post 29');
  same(texts, ['post 29']);
  render(<Feed />);
  await shows('post 30');
  await list.add(NEW, backend.add(31).id);
  backend.take();
  render(<Feed newRows="show" />);
  await shows('post 31,post 30');
  same(backend.take('/ids'), []);
});

test('React: useItem has all that a detail page needs, and useItems compares IDs by value', async () => {
  const { posts, backend } = setup();
  const withParent = posts.include({ parent: { from: posts, by: 'parent' } });
  backend.edit(1, { parent: 2 });
  let detail;
  const Screen = () => {
    const { item, included, stale, isFetching } = (detail = useItem(withParent, 1));
    return [item?.title, included?.parent.item?.title, stale, isFetching, text(useItems(posts, [4, 3]))].join();
  };
  const { render, shows } = mount();
  render(<Screen />);
  await shows('post 1,post 2,false,false,post 4,post 3');
  backend.edit(1, { title: 'new' });
  backend.take();
  await detail.refresh();
  await shows('new,post 2,false,false,post 4,post 3');
  same(backend.take(), ['/items?ids=1,2']);
});

test('React: useWrite is pending while any run is, and shows the last one begun', async () => {
  let write;
  const Button = () => ((write = useWrite((slow) => slow.write())), [write.isPending, write.data, write.error].join());
  const [{ render, shows }, first, second] = [mount(), slowWrite(), slowWrite()];
  render(<Button />);
  await shows('false,,');
  const runs = [write.run(first), write.run(second)];
  second.reject('no');
  await shows('true,,no');
  first.resolve('late');
  same(await Promise.all(runs), [{ data: 'late' }, { error: 'no' }]);
  await shows('false,,no');
  write.reset();
  await shows('false,,');
  same(await write.run(undefined).then(({ error }) => error.name), 'TypeError');
});

// The React hooks that suspend, under StrictMode.

import { useSuspenseFeed, useSuspenseItem, useSuspensePage } from 'pagefill/react';
import { Component, startTransition, Suspense, useEffect } from 'react';
import { hydrateRoot } from 'react-dom/client';
import { renderToString } from 'react-dom/server';
import { assert, defer, mountPoint, NEW, nextEvent, patch, same, setup, test } from '../kit.js';
import { mount, text } from './render.jsx';

class Boundary extends Component {
  state = {};
  static getDerivedStateFromError = (error) => ({ error });
  render() {
    const { error } = this.state;
    return error ? (
      <button onClick={() => this.setState({ error: undefined })}>{error.status}</button>
    ) : (
      <Suspense fallback="wait">{this.props.children}</Suspense>
    );
  }
}

const Page = ({ list, ...options }) => text(useSuspensePage(list, NEW, { size: 1, ...options }));

test('Suspense: a page waits for its IDs, fills in, and sends each request once; a hit does not wait', async () => {
  const { cache, list, backend } = setup();
  await cache.ready;
  const [{ render, shows, texts }, gate] = [mount(), backend.hold('/items')];
  render(
    <Boundary>
      <Page list={list} />
    </Boundary>,
  );
  await shows('…');
  gate.release();
  await shows('post 30');
  same([texts, backend.take().length], [['wait', '…', 'post 30'], 2]);
  const again = mount();
  again.render(
    <Boundary>
      <Page list={list} />
    </Boundary>,
  );
  await again.shows('post 30');
  same(again.texts, ['post 30']);
});

test("Suspense: with until: 'complete', a transition shows no skeleton and no fallback", async () => {
  const { list, backend } = setup();
  const { render, shows, texts } = mount();
  const show = (page) =>
    render(
      <Boundary>
        <Page list={list} page={page} until="complete" />
      </Boundary>,
    );
  show(1);
  await shows('post 30');
  startTransition(() => show(2));
  await shows('post 29');
  same([texts, backend.take().length], [['wait', 'post 30', 'post 29'], 4]);
});

test("Suspense: a feed's next page does not suspend, and an unknown item is missing", async () => {
  const { list, posts } = setup();
  let feed;
  const Screen = () =>
    `${text((feed = useSuspenseFeed(list, NEW, { size: 1, until: 'complete' })))};${useSuspenseItem(posts, 1).item.title};${useSuspenseItem(posts, 99).state}`;
  const { render, shows, texts } = mount();
  render(
    <Boundary>
      <Screen />
    </Boundary>,
  );
  await shows('post 30;post 1;missing');
  feed.fetchNextPage();
  await shows('post 30,post 29;post 1;missing');
  same(texts.lastIndexOf('wait'), 0);
});

for (const failing of ['/ids', '/items']) {
  test(`Suspense: a failure of ${failing} goes to the boundary, whose reset tries again`, async () => {
    patch(console, 'error', () => () => {});
    const { list, backend } = setup();
    backend.intercept = (url) => (url.startsWith(failing) ? new Response('', { status: 500 }) : undefined);
    const { render, shows, element } = mount();
    render(
      <Boundary>
        <Page list={list} until="complete" />
      </Boundary>,
    );
    await shows('500');
    same(backend.take(failing).length, 1);
    backend.intercept = () => undefined;
    element.firstChild.click();
    await shows('post 30');
  });
}

function Slow() {
  for (const end = performance.now() + 15; performance.now() < end;);
}

test('Suspense: beside a sibling that is slow to render, a failure takes one request', async () => {
  patch(console, 'error', () => () => {});
  const { list, backend } = setup();
  backend.intercept = () => (backend.log.length < 9 ? new Response('', { status: 403 }) : undefined);
  const { render, element, texts } = mount();
  const ended = new Promise((resolve) =>
    new MutationObserver(() => /403|post/.test(element.textContent) && resolve()).observe(element, { childList: true }),
  );
  render(
    <Boundary>
      <Page list={list} />
      <Slow />
      <Slow />
    </Boundary>,
  );
  await ended;
  same([texts.at(-1), backend.take().length], ['403', 1]);
});

test("Suspense: when two hooks have failed, the second one first, the boundary's reset tries both again", async () => {
  patch(console, 'error', () => () => {});
  const { cache, list, backend } = setup();
  const other = setup();
  backend.intercept = other.backend.intercept = () => new Response('', { status: 500 });
  const [gate, { render, shows, element }] = [backend.hold('/ids'), mount()];
  const failed = [cache, other.cache].map((cache) => nextEvent(cache, ({ type }) => type === 'error'));
  render(
    <Boundary>
      <Page list={list} />
      <Page list={other.list} />
    </Boundary>,
  );
  await failed[1].then(gate.release);
  await Promise.all([failed[0], shows('500')]);
  backend.intercept = other.backend.intercept = () => undefined;
  element.firstChild.click();
  await shows('post 30post 30');
});

test('Suspense: initialData renders on a server, and hydrates', async () => {
  const { list, backend } = setup({ list: { staleTime: 60_000 } });
  const node = (
    <Boundary>
      <Page list={list} initialData={{ items: [{ id: 30, title: 'given' }], total: 30 }} />
    </Boundary>
  );
  const { element } = mountPoint();
  await new Promise((resolve, onRecoverableError) => {
    const tree = (
      <>
        {node}
        <Done resolve={resolve} />
      </>
    );
    element.innerHTML = renderToString(tree);
    const root = hydrateRoot(element, tree, { onRecoverableError });
    defer(() => root.unmount());
  });
  assert.equal(element.textContent, 'given');
  same(backend.take(), []);
});

function Done({ resolve }) {
  useEffect(resolve, [resolve]);
}

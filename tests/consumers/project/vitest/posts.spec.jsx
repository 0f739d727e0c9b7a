// @vitest-environment jsdom

import { act, cleanup, render, screen } from '@testing-library/react';
import { createCache } from 'pagefill';
import { usePage } from 'pagefill/react';
import { afterEach, expect, test, vi } from 'vitest';
import { definePosts, titles } from '../posts.js';

const Posts = ({ list }) => <p>{titles(usePage(list).items) || 'nothing'}</p>;
const ids = (url) => (url.includes('offset=0') ? [1] : []);
const answer = async ({ url }) => Response.json(url.includes('/ids') ? ids(url) : [{ id: 1, title: 'mocked' }]);

afterEach(() => (cleanup(), vi.useRealTimers(), vi.unstubAllGlobals()));

test('a component shows what a mocked fetch gives', async () => {
  vi.stubGlobal('fetch', answer);
  render(<Posts list={definePosts(createCache({ name: 'test', scope: 'public' }), '/api')} />);
  await screen.findByText('mocked');
});

test('fake timers drive retries and ages', async () => {
  vi.useFakeTimers();
  const cache = createCache({ name: 'test', scope: 'public' });
  await cache.ready;
  const fetch = vi.fn(answer).mockRejectedValueOnce(new TypeError('down'));
  vi.stubGlobal('fetch', fetch);
  const list = definePosts(cache, '/api');
  const { unmount } = render(<Posts list={list} />);
  await act(() => vi.advanceTimersByTimeAsync(100));
  expect([fetch.mock.calls.length, document.body.textContent]).toEqual([1, 'nothing']);
  await act(() => vi.advanceTimersByTimeAsync(1000));
  expect([fetch.mock.calls.length, document.body.textContent]).toEqual([4, 'mocked']);
  unmount();
  await vi.advanceTimersByTimeAsync(10 * 60_000);
  expect(list.page().getSnapshot().rows[0].stale).toBe(true);
});

import { expect, test } from '@jest/globals';
import { createCache } from 'pagefill';
import { definePosts, titles } from '../posts.js';

const fetch = async ({ url }) => Response.json(url.includes('/ids') ? [1] : [{ id: 1, title: 'mocked' }]);
const page = () =>
  definePosts(createCache({ name: 'test', scope: 'public', active: true, fetch }), 'http://127.0.0.1/api').page();

test('a page shows what a mocked fetch gives', async () => {
  const shown = await new Promise((resolve) => page().subscribe(({ items }) => items.length && resolve(items)));
  expect(titles(shown)).toBe('mocked');
});

test('a page settles', async () => {
  expect(titles((await page().settled()).items)).toBe('mocked');
});

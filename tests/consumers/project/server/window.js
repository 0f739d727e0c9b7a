import { createCache } from 'pagefill';
import { useWindow } from 'pagefill/react';
import { createElement } from 'react';
import { renderToString } from 'react-dom/server';

console.error = console.log;
const list = createCache({ name: 'server', scope: 'public' })
  .collection('posts')
  .list('all', { pages: () => [] });
const Table = () => createElement('p', null, useWindow(list, {}, { start: 0, count: 1 }).status);
console.log(renderToString(createElement(Table)));

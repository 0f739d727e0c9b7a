import { list } from '../list.js';
import { PAGE, titles } from '../posts.js';

list.page({}, PAGE).subscribe(({ items }) => (document.querySelector('main').textContent = titles(items)));

import { createCache } from '../node_modules/pagefill/dist/index.js';
import { apiOf, definePosts, PAGE, titles } from '../posts.js';

definePosts(createCache({ name: 'default', scope: 'public' }), apiOf(location))
  .page({}, PAGE)
  .subscribe(({ items }) => (document.querySelector('main').textContent = titles(items)));

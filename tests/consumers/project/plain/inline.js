import { createCache } from 'pagefill/inline';
import { apiOf, definePosts, PAGE, titles } from '../posts.js';

definePosts(createCache({ name: 'consumer', scope: 'public' }), apiOf(location))
  .page({}, PAGE)
  .subscribe(({ items }) => (document.querySelector('main').textContent = titles(items)));

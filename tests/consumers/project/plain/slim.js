import { createCache } from '../node_modules/pagefill/dist/slim.js';
import { apiOf, definePosts, PAGE, titles } from '../posts.js';

const cache = createCache({ name: 'slim', scope: 'public', wasm: '/node_modules/pagefill/dist/pagefill.wasm' });
definePosts(cache, apiOf(location))
  .page({}, PAGE)
  .subscribe(({ items }) => (document.querySelector('main').textContent = titles(items)));

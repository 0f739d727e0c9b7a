import { createCache } from '../node_modules/pagefill/dist/index.js';
import { apiOf, definePosts, PAGE, titles } from '../posts.js';

const cache = createCache({ name: 'worker', scope: 'public' });
definePosts(cache, apiOf(location))
  .page({}, PAGE)
  .subscribe(({ items }) => postMessage(titles(items)));

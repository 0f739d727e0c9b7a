import { createCache } from 'pagefill';
import { apiOf, definePosts, PAGE, titles } from '../posts.js';

onmessage = ({ data: search }) =>
  definePosts(createCache({ name: 'worker', scope: 'public' }), apiOf({ search }))
    .page({}, PAGE)
    .subscribe(({ items }) => postMessage(titles(items)));

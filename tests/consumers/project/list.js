import { createCache } from 'pagefill';
import { apiOf, definePosts } from './posts.js';

export const list = definePosts(createCache({ name: 'consumer', scope: 'public' }), apiOf(globalThis.location));

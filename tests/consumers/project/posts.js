// What every consumer shows: the second page of three posts, as "post 4,post 5,post 6".

export function definePosts(cache, api) {
  const posts = cache.collection('posts', { items: { url: `${api}/items?ids={ids}` } });
  return posts.list('all', { ids: { url: `${api}/ids?offset={offset}&limit={limit}` } });
}

export const PAGE = { page: 2, size: 3 };

export const titles = (items) => items.map(({ title }) => title).join();

/** The backend is named in the page's URL. */
export const apiOf = (location) => new URLSearchParams(location?.search).get('api');

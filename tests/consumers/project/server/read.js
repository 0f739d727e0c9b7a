import { createCache } from 'pagefill';

// As on any server, this one cache would serve every user.
const posts = createCache({ name: 'server', scope: 'public' }).collection('posts', { items: () => [{ id: 1 }] });

export const read = () => posts.get(1).then(JSON.stringify, ({ message }) => message);

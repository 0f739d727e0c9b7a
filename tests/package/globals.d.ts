// What the examples of the docs take as given.

import type * as pagefill from 'pagefill';

declare global {
  interface Post {
    id: number;
    title: string;
    votes: number;
    authorId: number;
  }
  interface User {
    id: number;
    name: string;
    follows: number[];
  }
  const createCache: typeof pagefill.createCache;
  const cache: pagefill.Cache;
  const posts: pagefill.Collection<Post>;
  const users: pagefill.Collection<User>;
  const ranked: pagefill.List<Post, { tag: string }>;
  const api: Record<'vote' | 'create' | 'delete' | 'rename', (...args: unknown[]) => Promise<Post>>;
  const auth: { token(): Promise<string>; renew(): Promise<void> };
  const socket: WebSocket;
  function render(...values: unknown[]): void;
}

// Type tests: this file must compile.

import { createCache, type PagefillError, type Row } from 'pagefill';
import * as react from 'pagefill/react';
import { createCache as createSlim } from 'pagefill/slim';
import * as vue from 'pagefill/vue';
import { ref } from 'vue';

type Equal<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
/** `is<T>()(value, true)` compiles only if `value` has exactly the type `T`. */
declare const is: <Wanted>() => <Found>(value: Found, holds: Equal<Wanted, Found>) => void;

interface Post {
  id: number;
  authorId: number;
}
interface Search {
  sort: 'new' | 'top';
}

const cache = createCache({ name: 'types', scope: 'public' });
const posts = cache.collection<Post>('posts', { items: { url: '/{ids}' } });
const users = cache.collection('users', { parse: (raw) => ({ name: String(raw) }) });
const list = posts.list<Search>('all', { ids: ({ params }) => (is<Search>()(params, true), [1]) });

is<{ name: string } | undefined>()(await users.get(1), true);
is<readonly Post[]>()(list.page({ sort: 'new' }).getSnapshot().items, true);
is<number>()(list.feed({ sort: 'new' }).getSnapshot().newCount, true);
is<'sent'>()(
  await posts.update(1, () => 'sent' as const, { optimistic: (post) => (is<Post>()(post, true), post), lists: [list] }),
  true,
);

const full = posts
  .include({ author: { from: users, by: 'authorId' } })
  .list<Search>('all', { ids: { url: ({ sort }) => sort } });
for (const row of [...full.page({ sort: 'top' }).getSnapshot().rows, ...react.useFeed(full, { sort: 'top' }).rows]) {
  if (row.state === 'ready') is<Row<{ name: string }> | undefined>()(row.included.author, true);
  if (row.state === 'error') is<PagefillError>()(row.error, true);
  // @ts-expect-error: only a ready row has an item.
  if (row.state === 'pending') void row.item;
}

is<readonly Post[]>()(react.usePage(list, { sort: 'new' }, { keepPreviousData: true }).items, true);
is<Post | undefined>()(react.useItem(posts, 1).item, true);
is<readonly Post[]>()(react.useView(posts.byIds([1])).items, true);
is<readonly Post[]>()(vue.usePage(list, ref<Search>({ sort: 'new' })).items.value, true);

// @ts-expect-error: no such sort.
list.page({ sort: 'old' });
// @ts-expect-error: no such sort.
react.usePage(list, { sort: 'old' });
// @ts-expect-error: a misspelt option.
createCache({ name: 'a', staletime: 1 });
// @ts-expect-error: the slim entry needs its module.
createSlim({ name: 'a' });

const faceted = posts.list<Search, { tags: string[] }, string>('faceted', { ids: { url: '/', meta: 'facets' } });
is<{ tags: string[] } | undefined>()(react.useSuspensePage(faceted, { sort: 'new' }).meta, true);
is<string | undefined>()(vue.useFeed(faceted, { sort: 'new' }).rows.value[0]!.meta, true);

const nested = posts.include({
  readers: { from: users, by: 'readerIds', many: true },
  author: { from: users.include({ best: { from: posts, by: 'bestId' } }), by: 'authorId' },
});
const { included } = react.useItem(nested, 1);
is<readonly Row<{ name: string }>[] | undefined>()(included?.readers, true);
if (included?.author?.state === 'ready') is<Row<Post> | undefined>()(included.author.included.best, true);

await posts.remove([1], async () => ({ deleted: [1] }), { removed: (reply) => reply.deleted });
await posts.insert(async () => ({ data: 1 }), { useResult: (reply) => (is<number>()(reply.data, true), reply.data) });
is<number | undefined>()((await react.useWrite(async (id: number) => id).run(1)).data, true);
for await (const page of list.iterate({ sort: 'new' })) is<Post[]>()(page, true);
// @ts-expect-error: no such field.
await posts.insert(() => 1, { optimistic: { title: '' } });

interface Task {
  id: number;
  status: 'todo' | 'done';
  due: string | null;
  assignee: { id: number } | null;
  labels: { id: number }[];
}
const tasks = createCache({ name: 'a' }).collection<Task>('tasks', { embeds: { assignee: users } });
tasks.list<{ status?: Task['status']; sort: 'id' | 'due' }>('board', {
  rule: ({ status, sort }) => ({
    where: { status, 'assignee.id': { in: [1, null] }, 'labels.id': { has: 1 }, due: { gte: new Date() } },
    orderBy: [{ [sort]: 'desc' }, { id: 'asc' }],
  }),
});
tasks.list('e', {
  rule: () => ({
    where: { or: [{ 'labels.id': { hasAny: [1] } }, { due: { empty: true } }] },
    types: { id: 'number' },
  }),
});
// @ts-expect-error: no such status, in `or` either.
tasks.list('f', { rule: () => ({ where: { or: [{ status: 'doing' }] } }) });
// @ts-expect-error: it is no text.
tasks.list('g', { rule: () => ({ where: { id: { contains: '1' } } }) });
// @ts-expect-error: no such status.
tasks.list('a', { rule: () => ({ where: { status: 'doing' } }) });
// @ts-expect-error: no such path.
tasks.list('b', { rule: () => ({ where: { 'assignee.name': 'Ann' } }) });
// @ts-expect-error: it is no array.
tasks.list('c', { rule: () => ({ where: { id: { has: 1 } } }) });
// @ts-expect-error: no such field.
tasks.list('d', { rule: () => ({ orderBy: [{ votes: 'asc' }] }) });
tasks.list('h', { rule: () => ({ where: { status: 'todo', test: (task) => (is<Task>()(task, true), !task.due) } }) });
// @ts-expect-error: no such field.
tasks.list('i', { rule: () => ({ where: { test: (task) => task.votes > 1 } }) });

// What a list says beside its IDs.

import { assert, Backend, fails, same, setup, test, until, watch } from '../kit.js';

const SEARCH = {
  url: '/search?q={q}&offset={offset}&limit={limit}',
  path: 'hits',
  total: 'total',
  meta: 'facets',
  entryMeta: 'mark',
};

function search(options) {
  const backend = Object.assign(new Backend(6), { facets: { 'a\tb\n': 6 } });
  backend.intercept = (_, { q, offset, limit }) =>
    q && {
      hits: backend.order.slice(+offset, +offset + +limit).map((id) => ({ id, mark: { text: `${q}${id}` } })),
      total: 6,
      facets: +offset ? backend.laterFacets : backend.facets,
    };
  return setup({ backend, list: { ids: SEARCH }, ...options });
}

const marks = ({ rows }) => rows.map(({ meta }) => meta.text);

test('metas belong to the list, show on pending rows, and keep their identity', async () => {
  const { list, backend } = search();
  const gate = backend.hold('/items');
  const view = list.page({ q: 'a' }, { size: 2 });
  const early = await until(view, ({ rows }) => rows.length);
  same([early.status, marks(early), early.meta], ['filling', ['a6', 'a5'], backend.facets]);
  gate.release();
  same(marks(await list.page({ q: 'b' }, { size: 2 }).settled()), ['b6', 'b5']);
  const late = await view.refresh();
  assert.strictEqual(late.meta, early.meta);
  assert.strictEqual(late.rows[0].meta, early.rows[0].meta);
});

test('the newest reply that has a meta wins, in every view of the list', async () => {
  const { list, backend } = search();
  const first = await watch(list.page({ q: 'a' }, { size: 2 }));
  same((await list.page({ q: 'a' }, { page: 2, size: 2 }).settled()).meta, backend.facets);
  backend.laterFacets = { c: 1 };
  await list.page({ q: 'a' }, { page: 3, size: 2 }).settled();
  same(first.getSnapshot().meta, { c: 1 });
});

for (const kind of ['page', 'feed']) {
  test(`a ${kind}'s metas are stored, and show offline`, async () => {
    const first = search();
    await first.list[kind]({ q: 'a' }, { size: 2 }).settled();
    await first.list.add({ q: 'a' }, { id: 5, mark: { text: 'pushed' } }, { reveal: true });
    const { list, backend } = await first.reopen();
    backend.intercept = () => Response.error();
    const shown = await list[kind]({ q: 'a' }, { size: 2 }).settled();
    same([shown.meta, marks(shown).sort()], [backend.facets, ['a6', 'pushed']]);
  });
}

test('a function and initialData give metas too', async () => {
  const ids = () => ({ ids: [2, null, 1], total: 3, meta: 0, entryMeta: [{ text: 'x' }, null, { text: 'y' }] });
  const shown = await setup({ list: { ids } }).list.page().settled();
  same([shown.meta, marks(shown)], [0, ['x', 'y']]);
  const initialData = { items: [{ id: 1 }], meta: ['m'], entryMeta: [{ text: 'z' }] };
  const view = setup({ list: { ids, staleTime: 60_000 } }).list.page({}, { initialData });
  for (const { meta, rows } of [view.getServerSnapshot(), await view.settled()])
    same([meta, rows[0].meta], [['m'], { text: 'z' }]);
});

test('metas that are too large, or too few, are refused', async () => {
  const errorOf = async (reply) =>
    Promise.reject(
      (
        await setup({ list: { ids: () => ({ ids: [1], ...reply }) } })
          .list.page()
          .settled()
      ).error,
    );
  await fails(errorOf({ meta: 'x'.repeat(300_000) }), 'limit', /256 KiB/);
  await fails(errorOf({ entryMeta: ['x'.repeat(20_000)] }), 'limit', /16 KiB/);
  await fails(errorOf({ entryMeta: [] }), 'config', /a value for each row/);
});

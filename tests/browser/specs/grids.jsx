// The real AG Grid and MUI X Data Grid, over a list.

import { DataGrid, useGridApiRef } from '@mui/x-data-grid';
import { AllCommunityModule, createGrid, InfiniteRowModelModule } from 'ag-grid-community';
import { agGridSource } from 'pagefill/ag-grid';
import { useMuiGrid } from 'pagefill/mui';
import { assert, defer, mountPoint, patch, range, same, setup, slowWrite, SOURCES, test } from '../kit.js';
import { mount } from './render.jsx';

const offline = () => Promise.reject(new TypeError('offline'));

/** Resolves once `check` passes. The grids draw in frames of their own. */
async function drawn(check) {
  while (!check()) await new Promise(requestAnimationFrame);
}

function posts(source = 'offset', count = 2000) {
  const kit = setup({ count, list: { ids: { ...SOURCES[source], url: `${SOURCES[source].url}&user={user}` } } });
  for (const id of [7, 1500]) if (id <= count) kit.backend.edit(id, { user: 1 });
  return kit;
}

const save = ({ posts }, { id, title }, write) =>
  posts.update(id, write, { optimistic: (post) => ({ ...post, title }), useResult: true }).catch(() => {});

/** Each opens its grid on `kit.list`, and gives the same ways to use it. `write` saves an edit. */
const GRIDS = {
  async 'AG Grid'(kit, write, options) {
    const { element } = mountPoint();
    element.style.height = '300px';
    const api = createGrid(
      element,
      {
        columnDefs: [
          { field: 'title', editable: true },
          { field: 'user', filter: 'agNumberColumnFilter' },
        ],
        rowModelType: 'infinite',
        datasource: agGridSource(kit.list, ({ sortModel, filterModel }) => ({
          sort: sortModel.length ? 'old' : null,
          user: filterModel.user?.filter,
        })),
        getRowId: ({ data }) => `${data.id}`,
        rowSelection: { mode: 'multiRow', headerCheckbox: false },
        onCellValueChanged: ({ data }) => save(kit, data, write),
        ...options,
      },
      { modules: [AllCommunityModule] },
    );
    const close = () => api.isDestroyed() || api.destroy();
    defer(close);
    const indexOf = (cell) => +cell.closest('[row-index]').getAttribute('row-index');
    return {
      api,
      element,
      close,
      titles: () =>
        [...element.querySelectorAll('.ag-cell[col-id=title]')]
          .sort((a, b) => indexOf(a) - indexOf(b))
          .map(({ textContent }) => textContent),
      sort: () => api.applyColumnState({ state: [{ colId: 'title', sort: 'asc' }] }),
      filter: (filter) => api.setFilterModel({ user: { filterType: 'number', type: 'equals', filter } }),
      goTo: (index) => api.ensureIndexVisible(index, 'top'),
      place: () => api.getVerticalPixelRange().top,
      total: () => (api.isLastRowIndexKnown() ? api.getDisplayedRowCount() : undefined),
      rowCount: () => api.getDisplayedRowCount(),
      select: (id) => api.getRowNode(`${id}`).setSelected(true),
      selected: () =>
        [...element.querySelectorAll('.ag-row-selected [col-id=title]')].map(({ textContent }) => textContent),
      edit: (id, title) => api.getRowNode(`${id}`).setDataValue('title', title),
      startEdit: (id) => api.startEditingCell({ rowIndex: api.getRowNode(`${id}`).rowIndex, colKey: 'title' }),
    };
  },

  async 'MUI X'(kit, write, { pageSize = 25, ...props } = {}) {
    const { element, render } = mount();
    element.style.height = '400px';
    const columns = [{ field: 'title', editable: true, valueGetter: (title) => title.trim() }, { field: 'user' }];
    let api;
    function Grid() {
      api = useGridApiRef();
      const toParams = ({ sortModel, filterModel }) => ({
        sort: sortModel.length ? 'old' : null,
        user: filterModel.items[0]?.value,
      });
      const grid = useMuiGrid(kit.list, toParams, { pageSize });
      return (
        <DataGrid
          {...grid}
          apiRef={api}
          columns={columns}
          checkboxSelection
          {...props}
          processRowUpdate={(row) => (save(kit, row, write), row)}
        />
      );
    }
    render(<Grid />);
    await drawn(() => api?.current?.setPage);
    const texts = (selector) =>
      [...element.querySelectorAll(`${selector} [data-field=title]`)].map(({ textContent }) => textContent);
    return {
      element,
      api,
      close: () => render(null),
      titles: () => texts('.MuiDataGrid-row'),
      sort: () => api.current.setSortModel([{ field: 'title', sort: 'asc' }]),
      filter: (value) => api.current.setFilterModel({ items: [{ field: 'user', operator: 'equals', value }] }),
      goTo: (index) => api.current.setPage(Math.floor(index / 25)),
      place: () => api.current.state.pagination.paginationModel.page,
      total: () => (api.current.state.pagination.rowCount < 0 ? undefined : api.current.state.pagination.rowCount),
      select: (id) => api.current.selectRow(id),
      selected: () => texts('.Mui-selected'),
      async edit(id, value, meanwhile) {
        api.current.startCellEditMode({ id, field: 'title' });
        await drawn(() => element.querySelector('.MuiDataGrid-cell--editing'));
        await meanwhile?.();
        await api.current.setEditCellValue({ id, field: 'title', value });
        api.current.stopCellEditMode({ id, field: 'title' });
      },
    };
  },
};

const shows = (grid, ...titles) => drawn(() => titles.every((title) => grid.titles().includes(title)));
const startsWith = (grid, ...titles) => drawn(() => `${grid.titles().slice(0, titles.length)}` === `${titles}`);

for (const [name, open] of Object.entries(GRIDS)) {
  test(`${name}: held rows show at once, and it sorts and filters`, async () => {
    const kit = posts();
    await kit.posts.get(1999);
    const gate = kit.backend.hold('/items');
    const grid = await open(kit);
    await shows(grid, 'post 1999');
    same([grid.titles().filter(Boolean), grid.total()], [['post 1999'], 2000]);
    gate.release();
    await startsWith(grid, 'post 2000', 'post 1999');
    grid.sort();
    await startsWith(grid, 'post 1', 'post 2');
    grid.filter(1);
    await startsWith(grid, 'post 7', 'post 1500');
    same(grid.total(), 2);
  });

  test(`${name}: over a kept list, it sorts and filters with no request`, async () => {
    const kit = posts('offset', 300);
    const rule = ({ sort, user }) => ({ where: { user }, orderBy: [{ id: sort ? 'asc' : 'desc' }] });
    const list = kit.posts.list('kept', { within: { list: kit.list, params: () => ({ sort: null }) }, rule });
    const grid = await open({ ...kit, list });
    await startsWith(grid, 'post 300', 'post 299');
    kit.backend.take();
    grid.sort();
    await startsWith(grid, 'post 1', 'post 2');
    grid.filter(1);
    await startsWith(grid, 'post 7');
    same([grid.total(), kit.backend.take()], [1, []]);
  });

  test(`${name}: far down, changes keep the place and the selection, and only what shows is refreshed`, async () => {
    const kit = posts();
    const grid = await open(kit);
    for (const index of [0, 300, 600, 1550]) {
      if (index) grid.goTo(index);
      await shows(grid, `post ${2000 - index}`);
    }
    const place = grid.place();
    grid.select(449);
    await new Promise((resolve) => setTimeout(resolve));
    kit.backend.take();
    const other = setup({ name: kit.name, backend: kit.backend });
    await other.posts.insert(() => (kit.backend.add(2001), kit.backend.edit(448, { title: 'new' })), {
      useResult: true,
    });
    await drawn(() => grid.total() === 2001 && grid.titles().includes('new'));
    same([grid.place(), grid.selected()], [place, ['post 449']]);
    assert.match(kit.backend.take('/ids').join(), /^(\/ids\?offset=15\d\d&limit=\d+,?)+$/);

    grid.close();
    await drawn(() => !kit.cache[Symbol.for('pagefill.inspect')].inspect().held.some(({ watched }) => watched));
  });

  test(`${name}: an edit that the backend refuses goes back, and changes no cached item`, async () => {
    const [kit, write] = [posts(), slowWrite()];
    const grid = await open(kit, write.write);
    await shows(grid, 'post 2000');
    const item = await kit.posts.get(2000);
    await grid.edit(2000, 'edited');
    await write.begun.then(() => shows(grid, 'edited'));
    write.resolve(new Response('', { status: 500 }));
    await startsWith(grid, 'post 2000');
    same(item.title, 'post 2000');
  });

  test(`${name}: a reload shows the rows offline, and what is not stored has an error with a retry`, async () => {
    const first = posts();
    const earlier = await open(first);
    await shows(earlier, 'post 2000', 'post 1998');
    earlier.close();
    const kit = await first.reopen();
    kit.backend.intercept = offline;
    const grid = await open(kit);
    await startsWith(grid, 'post 2000');
    grid.sort();
    await drawn(() => grid.element.querySelector('[role=alert] button'));
    assert.include(grid.element.querySelector('[role=alert]:has(button)').textContent, 'offline');
    kit.backend.intercept = () => undefined;
    grid.element.querySelector('[role=alert] button').click();
    await startsWith(grid, 'post 1');
    await drawn(() => !grid.element.querySelector('[role=alert] button'));
  });

  test(`${name}: with no total it finds the end, and an empty list can fill`, async () => {
    const kit = posts('offset with no total', 130);
    const grid = await open(kit);
    await shows(grid, 'post 130');
    same(grid.total(), undefined);
    for (const index of range(1, 5).map((page) => page * 25)) {
      grid.goTo(index);
      await shows(grid, `post ${130 - index}`);
    }
    await drawn(() => grid.total() === 130);
    grid.filter(2);
    await drawn(() => grid.total() === 0);
    await kit.posts.insert(() => kit.backend.add(131, { user: 2 }));
    await startsWith(grid, 'post 131');
  });
}

test('AG Grid: with no total it follows a list that grows past its end, or shrinks', async () => {
  const kit = posts('offset with no total', 99);
  const grid = await GRIDS['AG Grid'](kit);
  const endsAt = (total) => drawn(() => (grid.goTo(grid.rowCount() - 1), grid.total() === total));
  await endsAt(99);
  await kit.posts.insert(() => range(100, 350).forEach((id) => kit.backend.add(id)));
  await endsAt(350);
  await kit.posts.remove(range(350, 131), () => range(350, 131).forEach((id) => kit.backend.remove(id)), {
    optimistic: true,
  });
  await endsAt(130);
  await shows(grid, 'post 1');
});

test('AG Grid: rows that come into view fill in while a cell is edited', async () => {
  const grid = await GRIDS['AG Grid'](posts());
  await shows(grid, 'post 2000');
  grid.startEdit(2000);
  // The browser scrolls to the editor when that takes the focus.
  await drawn(() => document.activeElement.closest('.ag-cell-inline-editing'));
  await new Promise(requestAnimationFrame);
  grid.goTo(500);
  await shows(grid, 'post 1500');
});

test('MUI X: a row that is edited stays until it is saved, though another has taken its place', async () => {
  const [kit, write] = [posts(), slowWrite()];
  const grid = await GRIDS['MUI X'](kit, write.write);
  await shows(grid, 'post 2000');
  await grid.edit(2000, 'edited', async () => {
    await kit.posts.insert(() => range(2001, 2025).forEach((id) => kit.backend.add(id)));
    await drawn(() => grid.total() === 2025);
  });
  await write.begun;
  write.resolve(kit.backend.edit(2000, { title: 'edited' }));
  await startsWith(grid, 'post 2025');
});

test('MUI X: a page past the end of a list with no total gives it none', async () => {
  const kit = posts('offset with no total', 130);
  const grid = await GRIDS['MUI X'](kit);
  await shows(grid, 'post 130');
  grid.goTo(500);
  await drawn(() => grid.element.textContent.includes('No rows'));
  grid.goTo(0);
  await shows(grid, 'post 130');
  same(grid.total(), undefined);
});

const frames = async () => {
  for (let count = 0; count < 3; count++) await new Promise(requestAnimationFrame);
};

test('AG Grid: no cell is remade for a row that is off screen, or for a refresh that changes nothing', async () => {
  const kit = posts();
  let made = 0;
  const columnDefs = [
    { field: 'title' },
    { field: 'id', cellRenderer: () => (made++, document.createElement('input')) },
  ];
  const grid = await GRIDS['AG Grid'](kit, undefined, { columnDefs });
  await shows(grid, 'post 2000', 'post 1995').then(frames);
  const [before, input] = [made, grid.element.querySelector('[col-id=id] input')];
  await kit.cache.apply({ op: 'put', collection: 'posts', item: kit.backend.edit(1920, { title: 'far down' }) });
  await kit.list.invalidate();
  await kit.list.window({ sort: null }, { start: 0, count: 100 }).settled().then(frames);
  same([made, input.isConnected, grid.api.getRowNode('1920').data.title], [before, true, 'far down']);
});

test('AG Grid: a new datasource takes the overlay of the old one away', async () => {
  const kit = posts();
  await kit.list.prefetch({ sort: 'old' }, { size: 100 });
  kit.backend.intercept = (_, { sort }) => (sort ? undefined : offline());
  const grid = await GRIDS['AG Grid'](kit);
  await drawn(() => grid.element.querySelector('[role=alert] button'));
  grid.api.setGridOption(
    'datasource',
    agGridSource(kit.list, () => ({ sort: 'old' })),
  );
  await startsWith(grid, 'post 1');
  await drawn(() => !grid.element.querySelector('[role=alert] button'));
});

test('AG Grid: the modules that it lacks are named', async () => {
  const logged = new Promise((resolve) => patch(console, 'error', () => resolve));
  const datasource = agGridSource(posts().list, () => ({ sort: null }));
  const api = createGrid(
    mountPoint().element,
    { columnDefs: [{ field: 'id' }], rowModelType: 'infinite', datasource },
    { modules: [InfiniteRowModelModule] },
  );
  defer(() => api.destroy());
  assert.match(await logged, /EventApiModule and RowApiModule/);
});

test("AG Grid: `refreshInfiniteCache()` asks the backend, whatever the list's `staleTime`", async () => {
  const kit = setup({ list: { staleTime: Infinity } });
  const grid = await GRIDS['AG Grid'](kit, undefined, { datasource: agGridSource(kit.list, () => ({ sort: null })) });
  await shows(grid, 'post 30');
  kit.backend.add(31);
  grid.api.refreshInfiniteCache();
  await startsWith(grid, 'post 31');
});

test("MUI X: none of the app's callbacks gets a row that has no item", async () => {
  const kit = posts();
  await kit.posts.get(1999);
  const [gate, given] = [kit.backend.hold('/items'), []];
  const note = (result) => (params) => (given.push(params.row ?? params.model), result);
  const grid = await GRIDS['MUI X'](kit, undefined, {
    isRowSelectable: note(true),
    getRowHeight: note(30),
    getRowSpacing: note({}),
  });
  await shows(grid, 'post 1999');
  same(grid.element.querySelectorAll('[role=row][aria-busy=true]').length, 24);
  gate.release();
  await startsWith(grid, 'post 2000');
  assert(given.length && given.every((row) => row.title));
});

test('MUI X: opening the filter panel keeps the page, and a filter that fails keeps no total', async () => {
  const [kit, warnings] = [posts(), []];
  patch(console, 'warn', () => (text) => warnings.push(text));
  const grid = await GRIDS['MUI X'](kit, undefined, { pageSize: 20 });
  await shows(grid, 'post 2000');
  grid.api.current.setPage(2);
  await shows(grid, 'post 1960');
  grid.api.current.setFilterModel({ items: [{ field: 'user', operator: 'equals' }] });
  await frames();
  same(grid.place(), 2);
  kit.backend.intercept = offline;
  grid.filter(1);
  await drawn(() => grid.element.querySelector('[role=alert] button') && grid.total() === 0);
  same(
    warnings.filter((text) => /pageSizeOptions/.test(text)),
    [],
  );
});

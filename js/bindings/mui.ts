'use client';

// The props that put a list into MUI X's Data Grid.

import {
  type DataGridProps,
  type GridFilterModel,
  GridOverlay,
  GridRow,
  type GridRowProps,
  type GridSortModel,
  type GridValidRowModel,
} from '@mui/x-data-grid';
import { createElement, forwardRef, Fragment, type ReactElement, useMemo, useState } from 'react';
import type { PagefillError } from '../base/error.js';
import type { Id, List } from '../types/index.js';
import { keyOf } from './hooks.js';
import { usePage } from './react.js';

/** What the grid is sorted and filtered by. */
export interface MuiGridModels {
  sortModel: GridSortModel;
  filterModel: GridFilterModel;
}

/** The options of {@link useMuiGrid}. The models are those that the grid starts with. */
export interface MuiGridOptions<T> extends Partial<MuiGridModels> {
  /** 25 by default. */
  pageSize?: number;
  /** An item's ID: its `id` by default. */
  getRowId?: (item: T) => Id;
  /** Shows an error, in the place of its message and a button. */
  renderError?: (error: PagefillError, retry: () => void) => ReactElement;
}

/** A row that has no item yet: its key, and its error if it has failed. */
type Gap = [key: string, failure?: ReactElement];

/** For each item, the gaps just before it and, for the last, those after it. */
type Gaps = Map<unknown, [Gap[], Gap[]]>;

/** The grid is given only items, since it hands its rows to the app's callbacks. Each row draws the gaps beside it. */
const Row = forwardRef<HTMLDivElement, GridRowProps & { gaps?: Gaps }>(function Row({ gaps, ...props }, ref) {
  const style = { height: props.rowHeight, display: 'flex', alignItems: 'center', padding: '0 10px' };
  const draw = ([key, failure]: Gap) =>
    createElement('div', { key, role: 'row', 'aria-busy': !failure, style }, failure ?? '…');
  const [before, after] = gaps?.get(props.rowId) ?? [[], []];
  return createElement(Fragment, null, before.map(draw), createElement(GridRow, { ...props, ref }), after.map(draw));
});

const Failure = ({ children }: { children?: ReactElement }) => createElement(GridOverlay, null, children);

const plainError = (error: PagefillError, retry: () => void) =>
  createElement(
    'span',
    { role: 'alert' },
    `${error.message} `,
    createElement('button', { onClick: retry }, 'Try again'),
  );

/**
 * Gives `rows`, but keeps the last ones while one of them is edited that would leave the page, since
 * the typing would go on in another. `place` names the page. Also gives what hears of the edits.
 */
function useEditedRows<T>(rows: T[], place: string | undefined, getRowId: (row: T) => Id) {
  const [edited, setEdited] = useState<string[]>([]);
  const [last, setLast] = useState({ rows, place });
  const has = (all: T[], id: string) => all.some((row) => `${getRowId(row)}` === id);
  const isHeld = !!place && place === last.place && edited.some((id) => has(last.rows, id) && !has(rows, id));
  if (!isHeld && (last.rows !== rows || last.place !== place)) setLast({ rows, place });
  return [isHeld ? last.rows : rows, (modes: object) => setEdited(Object.keys(modes))] as const;
}

/** Gives the props of a `DataGrid` that shows `list`, but for its columns. `toParams` gives the list's params. */
export function useMuiGrid<T extends GridValidRowModel, P, Extra, Meta, EntryMeta>(
  list: List<T, P, Extra, Meta, EntryMeta>,
  toParams: (models: MuiGridModels) => NoInfer<P>,
  options: MuiGridOptions<T> = {},
): Omit<DataGridProps<T>, 'columns'> {
  const { sortModel = [], filterModel = { items: [] }, pageSize = 25, renderError = plainError } = options;
  const [models, setModels] = useState({ sortModel, filterModel });
  const [paginationModel, setPaginationModel] = useState({ page: 0, pageSize });
  const [getRowId] = useState(() => (row: T) => options.getRowId?.(row) ?? (row.id as Id));
  const params = toParams(models);
  const view = usePage(list, params, {
    page: paginationModel.page + 1,
    size: paginationModel.pageSize,
    keepPreviousData: true,
  });
  const { status, error, total, hasNextPage, isPreviousData } = view;
  const retry = () => void view.refresh();
  const gaps = useMemo(() => {
    const all: Gaps = new Map();
    let [open, last]: [Gap[], Gap[]] = [[], []];
    for (const row of view.rows) {
      if (row.state !== 'ready')
        open.push([row.key, row.state === 'error' ? renderError(row.error, retry) : undefined]);
      else {
        all.set(getRowId(row.item), [open, (last = [])]);
        open = [];
      }
    }
    last.push(...open);
    return all;
  }, [view.rows]);
  const current = view.items as T[];
  const place = isPreviousData ? undefined : JSON.stringify([models, paginationModel]);
  const [rows, onModesChange] = useEditedRows(current, place, getRowId);
  // A grid that loses its count goes back to its first page. It would take an empty page for the last one.
  const isCounted = status === 'complete' && (total !== undefined || !paginationModel.page);
  const isListed = !isPreviousData && (view.rows.length > 0 || isCounted);
  const hasFailed = status === 'error' && !rows.length;
  const key = keyOf(params);
  const [extent, setExtent] = useState({ rowCount: -1, key });
  // Told that a page is the last, the grid would count it by its items, some of which may be on their way.
  const rowCount = total ?? (hasNextPage ? -1 : paginationModel.page * paginationModel.pageSize + view.rows.length);
  if (isListed && (extent.rowCount !== rowCount || extent.key !== key)) setExtent({ rowCount, key });
  // The count of another filter says nothing of one that has failed.
  else if (hasFailed && extent.key !== key) setExtent({ rowCount: 0, key });
  const failure = hasFailed ? { children: renderError(error!, retry) } : undefined;
  const change = (next: Partial<MuiGridModels>) => {
    setModels((old) => ({ ...old, ...next }));
    // Opening the filter panel adds a filter with no value.
    if (keyOf(toParams({ ...models, ...next })) !== key) setPaginationModel((old) => ({ ...old, page: 0 }));
  };

  return {
    ...models,
    rows,
    getRowId,
    rowCount: extent.rowCount,

    paginationModel,
    pageSizeOptions: useMemo(() => [...new Set([25, 50, 100, pageSize])].sort((a, b) => a - b), [pageSize]),
    loading: status === 'loading' || isPreviousData || (status === 'filling' && !rows.length),
    paginationMode: 'server',
    sortingMode: 'server',
    filterMode: 'server',
    keepNonExistentRowsSelected: true,
    onPaginationModelChange: setPaginationModel,
    onCellModesModelChange: onModesChange,
    onRowModesModelChange: onModesChange,
    onSortModelChange: (sortModel) => change({ sortModel }),
    onFilterModelChange: (filterModel) => change({ filterModel }),
    slots: useMemo(
      () => ({ row: Row, ...(hasFailed && { noRowsOverlay: Failure, noResultsOverlay: Failure }) }),
      [hasFailed],
    ) as DataGridProps['slots'],
    slotProps: { row: { gaps } as object, noRowsOverlay: failure, noResultsOverlay: failure },
  };
}

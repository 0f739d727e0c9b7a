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
import { createElement, forwardRef, type ReactElement, useMemo, useState } from 'react';
import type { PagefillError } from '../base/error.js';
import type { Id, List } from '../types/index.js';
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

/** Stands in for a row that has no item, which the app's columns must not be given. */
class Placeholder {
  constructor(
    readonly id: string,
    readonly failure?: ReactElement,
  ) {}
}

const Row = forwardRef<HTMLDivElement, GridRowProps>(function Row(props, ref) {
  const { row, rowHeight } = props;
  if (!(row instanceof Placeholder)) return createElement(GridRow, { ...props, ref });
  const style = { height: rowHeight, display: 'flex', alignItems: 'center', padding: '0 10px' };
  return createElement('div', { ref, role: 'row', 'aria-busy': !row.failure, style }, row.failure ?? '…');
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
  const [getRowId] = useState(
    () => (row: T) => (row instanceof Placeholder ? row.id : (options.getRowId?.(row) ?? (row.id as Id))),
  );
  const view = usePage(list, toParams(models), {
    page: paginationModel.page + 1,
    size: paginationModel.pageSize,
    keepPreviousData: true,
  });
  const { status, error, total, hasNextPage, isPreviousData } = view;
  const retry = () => void view.refresh();
  const current = useMemo(
    () =>
      view.rows.map((row) =>
        row.state === 'ready'
          ? row.item
          : new Placeholder(`no item ${row.id}`, row.state === 'error' ? renderError(row.error, retry) : undefined),
      ) as T[],
    [view.rows],
  );
  const place = isPreviousData ? undefined : JSON.stringify([models, paginationModel]);
  const [rows, onModesChange] = useEditedRows(current, place, getRowId);
  // A grid that loses its count goes back to its first page. It would take an empty page for the last one.
  const isCounted = status === 'complete' && (total !== undefined || !paginationModel.page);
  const isListed = !isPreviousData && (rows.length > 0 || isCounted);
  const [extent, setExtent] = useState({ rowCount: -1, hasNextPage: true });
  if (isListed && (extent.rowCount !== (total ?? -1) || extent.hasNextPage !== hasNextPage))
    setExtent({ rowCount: total ?? -1, hasNextPage });
  const hasFailed = status === 'error' && !rows.length;
  const failure = hasFailed ? { children: renderError(error!, retry) } : undefined;
  const change = (next: Partial<MuiGridModels>) => {
    setModels((old) => ({ ...old, ...next }));
    setPaginationModel((old) => ({ ...old, page: 0 }));
  };

  return {
    ...models,
    rows,
    getRowId,
    rowCount: extent.rowCount,
    paginationMeta: extent,
    paginationModel,
    loading: status === 'loading' || isPreviousData,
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
    slotProps: failure && { noRowsOverlay: failure, noResultsOverlay: failure },
  };
}

// A datasource for the infinite row model of AG Grid Community. It imports only types from the grid.

import type { CellEditingStartedEvent, GridApi, IDatasource, IGetRowsParams, IOverlayComp } from 'ag-grid-community';
import type { PagefillError } from '../base/error.js';
import type { List, WindowSnapshot, WindowView } from '../types/index.js';
import { keyOf } from './hooks.js';

/** What the grid is sorted and filtered by. */
export interface AgGridModels {
  sortModel: IGetRowsParams['sortModel'];
  /** For each column that has a filter, that filter's model. */
  filterModel: Partial<Record<string, Record<string, unknown>>>;
}

/** What the overlay of an error is given, beside the grid's own params. */
export interface AgGridErrorParams {
  error: PagefillError;
  retry: () => void;
}

/** The options of {@link agGridSource}. */
export interface AgGridOptions {
  /** An overlay component, in the place of the plain one that shows an error and a button. */
  errorOverlay?: unknown;
}

class ErrorOverlay implements IOverlayComp {
  private readonly element = Object.assign(document.createElement('p'), { role: 'alert' });

  init(params: object): void {
    const { error, retry } = params as AgGridErrorParams;
    this.element.className = 'ag-overlay-loading-center';
    this.element.style.pointerEvents = 'auto';
    const button = Object.assign(document.createElement('button'), { textContent: 'Try again', onclick: retry });
    this.element.replaceChildren(`${error.message} `, button);
  }

  refresh(params: object): void {
    this.init(params);
  }

  getGui(): HTMLElement {
    return this.element;
  }
}

/** The grid edits its rows in place, so it gets copies. */
function copyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyOf);
  if (!Object.isFrozen(value) || typeof value !== 'object' || !value) return value;
  const members = Object.entries(value).map(([key, member]) => [key, copyOf(member)]);
  return Object.setPrototypeOf(Object.fromEntries(members), Object.getPrototypeOf(value) as object);
}

/** Whether the grid's copy is still like the item. */
function isSame(copy: unknown, item: unknown): boolean {
  if (Object.is(copy, item)) return true;
  if (Object(copy) !== copy || Object(item) !== item) return false;
  if (copy instanceof Date) return +copy === +(item as Date);
  const [own, other] = [copy, item] as [Record<string, unknown>, Record<string, unknown>];
  return Object.keys({ ...own, ...other }).every((key) => isSame(own[key], other[key]));
}

const MODULES = ['EventApiModule', 'RowApiModule'] as const;

/** One of the grid's blocks of rows. Its callbacks serve for as long as the grid keeps it. */
interface Block {
  request: IGetRowsParams;
  view: WindowView<unknown>;
  isAnswered: boolean;
  /** Whether the grid has had all of its items. */
  isFilled?: boolean;
  /** The IDs of the items that the grid was last given, and the count. */
  given?: string;
  /** Set while it is watched. */
  stop?: (() => void) | undefined;
}

/** The blocks of one grid. */
class Blocks {
  private readonly blocks = new Map<number, Block>();
  private key: string | undefined;
  /** The index of the row that is being edited. */
  private edited: number | undefined;
  /** At first it is null: an earlier source may have left any. */
  private overlay: PagefillError | 'loading' | undefined | null = null;

  constructor(
    readonly api: GridApi,
    private readonly errorOverlay: unknown,
  ) {
    this.listen('addEventListener');
  }

  private listen(method: 'addEventListener' | 'removeEventListener'): void {
    this.api[method]('viewportChanged', this.watchVisible);
    this.api[method]('cellEditingStarted', this.holdStill);
    this.api[method]('cellEditingStopped', this.goOn);
  }

  /** While a cell is edited no row moves, so that the edit cannot land in another. */
  private readonly holdStill = ({ rowIndex }: CellEditingStartedEvent) => (this.edited = rowIndex ?? undefined);

  private readonly goOn = () => {
    this.edited = undefined;
    this.watched().forEach((block) => this.show(block));
  };

  private watched(): Block[] {
    return [...this.blocks.values()].filter(({ stop }) => stop);
  }

  /** `key` stands for the list's params. */
  add(request: IGetRowsParams, key: string, view: WindowView<unknown>): void {
    const replaced = key === this.key ? [this.blocks.get(request.startRow) ?? []].flat() : [...this.blocks.values()];
    // The grid asks again for a block that it shows only if the app has told it to refresh.
    if (key === this.key && replaced.some(({ stop, isFilled }) => stop && isFilled)) void view.refresh();
    for (const block of replaced) {
      this.release(block);
      this.blocks.delete(block.request.startRow);
    }
    this.key = key;
    this.blocks.set(request.startRow, { request, view, isAnswered: false });
    this.watchVisible();
  }

  private readonly watchVisible = () => {
    if (this.api.isDestroyed()) return;
    const first = Math.max(this.api.getFirstDisplayedRowIndex(), 0);
    const last = Math.max(this.api.getLastDisplayedRowIndex(), first);
    for (const block of this.blocks.values()) {
      if (block.request.endRow <= first || block.request.startRow > last) this.release(block);
      else block.stop ??= block.view.subscribe(() => queueMicrotask(() => block.stop && this.show(block)));
    }
  };

  private release(block: Block): void {
    block.stop?.();
    block.stop = undefined;
    this.giveUp(block);
  }

  /** The grid asks for only a few blocks at a time, so one with no rows must not keep it waiting. */
  private giveUp(block: Block): void {
    if (!block.isAnswered) block.request.failCallback();
    block.isAnswered = true;
  }

  private show(block: Block): void {
    const { api, edited } = this;
    const { startRow, endRow } = block.request;
    const isHeld =
      edited !== undefined && (block.isFilled || (block.isAnswered && edited >= startRow && edited < endRow));
    if (api.isDestroyed() || isHeld) return;
    const { status, rows, rowAt, total, hasNextPage, isFetching } = block.view.getSnapshot();
    block.isFilled = status === 'complete';
    const items = Array.from({ length: endRow - startRow }, (_, index) => {
      const row = rowAt(startRow + index);
      return row?.state === 'ready' ? row.item : undefined;
    });
    const count = total ?? (block.isFilled && !hasNextPage && !isFetching ? startRow + rows.length : undefined);
    if (rows.length || status === 'complete' || (status === 'loading' && block.isAnswered)) {
      block.isAnswered = true;
      this.give(
        block,
        items,
        JSON.stringify([items.map((item, index) => item && rowAt(startRow + index)!.id), count]),
        count,
      );
      // The grid drops even the first block of an empty list.
      if (count !== undefined && count !== api.getDisplayedRowCount()) api.setRowCount(count, true);
      // A list with no total has grown past the end that the grid knows.
      if (count === undefined && hasNextPage && api.getDisplayedRowCount() <= endRow)
        api.setRowCount(endRow + 1, false);
    } else if (status === 'error') this.giveUp(block);
    this.showOverlay(this.watched().map(({ view }) => view.getSnapshot()));
  }

  /** A block that is given anew has all its cells remade. So where the same rows are in it, only those that differ are set. */
  private give(block: Block, items: unknown[], given: string, count: number | undefined): void {
    if (block.given !== given) block.request.successCallback(items.map(copyOf), count);
    else
      items.forEach((item, index) => {
        const node = item === undefined ? item : this.api.getDisplayedRowAtIndex(block.request.startRow + index);
        if (node && !isSame(node.data, item)) node.updateData(copyOf(item));
      });
    block.given = given;
  }

  private showOverlay(snapshots: WindowSnapshot<unknown>[]): void {
    const isLoading = this.blocks.size === 1 && snapshots.every(({ status }) => status === 'loading');
    const error = snapshots.find(({ status }) => status === 'error')?.error;
    const overlay = error ?? (isLoading ? 'loading' : undefined);
    if (overlay === this.overlay) return;
    this.overlay = overlay;
    const retry = () => this.watched().forEach(({ view }) => void view.refresh());
    this.api.updateGridOptions({
      loading: overlay === 'loading',
      activeOverlay: error && this.errorOverlay,
      activeOverlayParams: error && { error, retry },
    });
  }

  close(): void {
    for (const block of this.blocks.values()) block.stop?.();
    this.blocks.clear();
    if (!this.api.isDestroyed()) this.listen('removeEventListener');
  }
}

/** The `datasource` of one grid with `rowModelType: 'infinite'`. `toParams` gives the list's params. */
export function agGridSource<T, P, Extra, Meta, EntryMeta>(
  list: List<T, P, Extra, Meta, EntryMeta>,
  toParams: (models: AgGridModels) => NoInfer<P>,
  { errorOverlay = ErrorOverlay }: AgGridOptions = {},
): IDatasource {
  let blocks: Blocks | undefined;
  const destroy = () => (blocks = void blocks?.close());
  return {
    getRows(request) {
      const { api, startRow, endRow, sortModel } = request;
      if (api.isDestroyed()) return;
      if (!MODULES.every((name) => api.isModuleRegistered(name))) {
        console.error(`pagefill: agGridSource needs AG Grid's ${MODULES.join(' and ')}: register them`);
        return request.failCallback();
      }
      if (blocks?.api !== api) destroy();
      const params = toParams({ sortModel, filterModel: request.filterModel as AgGridModels['filterModel'] });
      const view = list.window(params, { start: startRow, count: endRow - startRow }) as WindowView<unknown>;
      (blocks ??= new Blocks(api, errorOverlay)).add(request, keyOf(params), view);
    },
    destroy,
  };
}

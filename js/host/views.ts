// Connects the state behind each view to the engine's view, and hands it the engine's patches.

import type { Core, RowState, Served, Status } from '../../build/core.js';
import type { PagefillError } from '../base/error.js';
import type { Cell, Edit, Rows } from '../base/rows.js';
import type { Viewer } from '../base/scope.js';
import type { Spec } from '../base/spec.js';
import { specForEngine } from './options.js';
import type { Runner } from './runner.js';

/** A view of more rows than this tells its subscribers of a few arrivals only after a while. */
const MANY_ROWS = 1000;
const COALESCE_MS = 100;

const hasPending = ({ slots }: Rows) => slots.findLastIndex(({ state }) => state === 'pending') >= 0;

export class Views {
  /** The items that the head start has shown, by their JSON. */
  shown: Map<string, Cell> | undefined;
  private readonly handles = new Map<Viewer, number>();
  private readonly viewers = new Map<number, Viewer>();
  /** The rows that the engine is patching. */
  private target: Rows | undefined;
  private collection = '';
  /** The views in which `parse` has refused an item. */
  private readonly refusing = new WeakSet<Viewer>();
  private readonly coalescing = new Map<Viewer, ReturnType<typeof setTimeout>>();

  constructor(
    private readonly runner: Runner,
    private readonly onWatch: () => void,
    /** Whether a write of this row waits. */
    private readonly waits: (collection: string, id: string) => boolean,
  ) {}

  /** Starts to watch, or wakes a view that `clear()` emptied. */
  watch(viewer: Viewer): void {
    const { core } = this.runner;
    this.onWatch();
    if (this.handles.has(viewer)) return core.rejoin(this.handles.get(viewer)!);
    this.orFail(viewer, () => {
      const spec = { ...specForEngine(viewer.spec, this.runner), initialData: viewer.takeSeed() };
      const handle = core.watch(spec);
      this.handles.set(viewer, handle);
      this.viewers.set(handle, viewer);
    });
  }

  unwatch(viewer: Viewer): void {
    this.command(viewer, (core, handle) => (this.viewers.delete(handle), core.unwatch(handle)));
    this.handles.delete(viewer);
    this.stopCoalescing(viewer);
    // The rows are current, once the engine has heard of this.
    viewer.rowsToPatch().currentFor = [this.runner.changes, viewer.spec];
  }

  /** Runs what the app has asked of a view. */
  command(viewer: Viewer, command: (core: Core, view: number) => void): void {
    if (viewer.spec.list) this.runner.holdover.end();
    this.run(viewer, command);
  }

  setLive(viewer: Viewer, isLive: boolean): void {
    this.run(viewer, (core, view) => core.setLive(view, isLive));
  }

  private run(viewer: Viewer, command: (core: Core, view: number) => void): void {
    const handle = this.handles.get(viewer);
    if (handle !== undefined) this.orFail(viewer, () => command(this.runner.core, handle));
  }

  retarget(viewer: Viewer, { ids, start = 0, count = 0 }: Spec): void {
    this.command(viewer, (core, view) => (ids ? core.setIds(view, { ids }) : core.setRange(view, start, count)));
  }

  /** What the app watches of a collection. Reads and pre-warming are left out. */
  of(collection: string): Viewer[] {
    return [...this.handles.keys()].filter(
      ({ spec }) => spec.collection === collection && !spec.read && !spec.warms && spec.kind !== 'allids',
    );
  }

  /** Brings the mark `waiting` up to date, which the engine knows nothing of. */
  remark(collection: string): void {
    for (const viewer of this.of(collection)) {
      const rows = viewer.rowsToPatch();
      rows.slots.forEach(({ id, marks, position, state, stale, source, cell, edits, error, meta, draft }, index) => {
        if (!marks?.saving || !!marks.waiting === this.waits(collection, id)) return;
        const { waiting, ...others } = marks;
        rows.row(index, position, state, stale, source, cell ?? id, edits, error, meta);
        Object.assign(rows.slots[index]!, { draft, marks: waiting ? others : { ...marks, waiting: true } });
        viewer.touch();
      });
    }
  }

  /** Resolves when nothing is in flight for a view. */
  quiet(viewer: Viewer): Promise<void> {
    const { runner } = this;
    const handle = this.handles.get(viewer);
    return new Promise((resolve) =>
      handle === undefined ? resolve() : runner.run(() => resolve(runner.job(runner.core.settle(handle)))),
    );
  }

  async settle(viewer: Viewer): Promise<void> {
    const { runner } = this;
    const handle = this.handles.get(viewer);
    if (handle === undefined) return;
    await runner.job(runner.core.settle(handle));
    if (runner.holdover.holds(viewer.spec.collection)) runner.run(() => runner.holdover.end());
    // Only now may `parse` have refused an item, which is then fetched again.
    this.refusing.delete(viewer);
    viewer.current();
    if (this.refusing.has(viewer) && this.handles.get(viewer) === handle) await this.quiet(viewer);
  }

  /** Brings a view's rows up to date. `error` is the one that it shows, and `parse` has just refused `ids`. */
  catchUp(viewer: Viewer, isWatched: boolean, error: PagefillError | undefined, ids?: string[]): void {
    const { runner } = this;
    if (ids) {
      this.refusing.add(viewer);
      runner.shared.notifier.quietly(
        () => runner.run(() => runner.core.refuse(viewer.spec.collection, { ids })),
        false,
      );
    }
    if (isWatched) runner.publish();
    else this.peek(viewer, error);
  }

  /** Brings the rows of a view that nothing watches up to date with memory. */
  private peek(viewer: Viewer, error: PagefillError | undefined): void {
    const [rows, { spec }, { changes, core }] = [viewer.rowsToPatch(), viewer, this.runner];
    const [seenChanges, seenSpec] = rows.currentFor ?? [];
    if (seenChanges === changes && seenSpec === spec) return;
    rows.currentFor = [changes, spec];
    [this.target, this.collection] = [rows, spec.collection];
    this.orFail(viewer, () => {
      core.peek(specForEngine(spec, this.runner));
      // Memory does not keep failures, so the view keeps its own for as long as it lacks rows.
      if (error && (!rows.status.listed || hasPending(rows))) rows.markStale(error, false);
    });
  }

  private orFail(viewer: Viewer, task: () => void): void {
    try {
      task();
    } catch (error) {
      if (!(error instanceof this.runner.shared.Error)) throw error;
      viewer.rowsToPatch().markStale(error, false);
      viewer.touch();
    }
  }

  private stopCoalescing(viewer: Viewer): void {
    clearTimeout(this.coalescing.get(viewer));
    this.coalescing.delete(viewer);
  }

  /** Each snapshot costs as much as the view is long, so a long one makes only a few while it fills. */
  private touchLong(viewer: Viewer, rows: Rows): void {
    const { notifier } = this.runner.shared;
    const touch = () => (this.stopCoalescing(viewer), viewer.touch());
    notifier.later(() => {
      if (rows.changes >= rows.slots.length / 8 || !hasPending(rows)) touch();
      else if (!this.coalescing.has(viewer))
        this.coalescing.set(
          viewer,
          setTimeout(() => notifier.quietly(touch), COALESCE_MS),
        );
    });
  }

  // What the driver calls.

  /** With no `view`, the patch is that of a peek. */
  patch(view: number | undefined, length: number, status: Status, error?: PagefillError): void {
    const viewer = this.viewers.get(view!);
    if (view !== undefined) [this.target, this.collection] = [viewer?.rowsToPatch(), viewer?.spec.collection ?? ''];
    this.target?.patch(length, status, error);
    if (viewer && length > MANY_ROWS) this.touchLong(viewer, this.target!);
    else viewer?.touch();
  }

  row(
    index: number,
    position: number,
    state: RowState,
    stale: boolean,
    source: Served,
    cell: Cell | string,
    edits?: Edit[],
    error?: PagefillError,
    meta?: string,
  ): void {
    const shown = this.shown?.size && typeof cell !== 'string' && this.shown.get(cell[1]);
    // The engine's handle takes on what `parse` has made of the same item.
    if (shown && shown[0] === cell[0]) this.shown!.delete(Object.assign(cell, shown)[1]);
    this.target?.row(index, position, state, stale, source, cell, edits, error, meta);
  }

  /** Adds what writes do to the row at `index`, which has just been patched. */
  writing(
    index: number,
    key: string | undefined,
    saving: boolean,
    draft: object | undefined,
    saveError: unknown,
  ): void {
    const slot = this.target?.slots[index];
    if (!slot) return;
    slot.draft = draft;
    const waiting = saving && this.waits(this.collection, slot.id);
    slot.marks = {
      key: key ?? slot.id,
      ...(saving && { saving }),
      ...(waiting && { waiting }),
      ...(saveError !== undefined && { saveError }),
    };
  }
}

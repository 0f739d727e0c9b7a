import type { Core } from '../build/core.js';
import type { PagefillError } from './error.js';
import { type Include, Parts } from './include.js';
import { initialRows, mayShow } from './initial.js';
import type { Query } from './query.js';
import { isPending, Rows, Status } from './rows.js';
import type { Definition, Runtime } from './runtime.js';
import type { Session } from './session.js';
import { makeSnapshot } from './snapshot.js';
import type { Id, InitialData, Snapshot } from './types/index.js';

/** Which rows a view has, as `src/engine/view.rs` reads it. */
export interface Spec {
  kind: 'ids' | 'page' | 'window' | 'feed' | 'warm' | 'listing';
  collection: string;
  ids?: Id[];
  /** Whether it takes no stale copy. */
  read?: boolean;
  list?: string;
  query?: Query;
  start?: number;
  count?: number;
}

/** What the views of a collection have in common. */
export interface Owner {
  runtime: Runtime;
  definition: Definition;
  includes: Include[];
}

type AnySnapshot = Snapshot<unknown>;

/** A view of more rows than this tells its subscribers of a few arrivals only after a while. */
const MANY_ROWS = 1000;
const COALESCE_MS = 100;

/** The state behind a view: its rows, its snapshot, and its place in the engine while it is held. */
export class Watch {
  rows = new Rows();
  /** Called when the snapshot may have changed. */
  onChange: (() => void) | undefined;
  private snapshot: AnySnapshot | undefined;
  private session: Session | undefined;
  /** The engine's handle. */
  private view: number | undefined;
  /** The epoch that the rows are from. */
  private epoch: object | undefined;
  /** The session's `changes` when the rows were last known to be current. */
  private seen = -1;
  private holds = 0;
  private isTouched = false;
  private isSeeded = false;

  private coalescing: ReturnType<typeof setTimeout> | undefined;
  private initial: [Rows, AnySnapshot] | undefined;
  private failedInitial: AnySnapshot | undefined;
  private readonly parts: Parts | undefined;
  /** The range that it was made with, which is where `initialData` belongs. */
  private readonly made: Spec;

  constructor(
    private readonly owner: Owner,
    public spec: Spec,
    private readonly data?: InitialData,
    /** Whether it is a read, which its caller holds, and which stays out of any other scope. */
    private readonly isRead = false,
  ) {
    this.made = spec;
    this.parts = owner.includes.length ? new Parts(owner, this) : undefined;
    if (data) {
      this.serverSnapshot();
      mayShow(data, owner.runtime);
    }
  }

  private get isWatched(): boolean {
    return this.owner.runtime.watched.has(this);
  }

  /** Starts to watch, or goes on. */
  hold(): void {
    const { runtime } = this.owner;
    runtime.leaving.delete(this);
    this.holds++;
    runtime.followers.forEach((follower) => follower.wake());
    if (this.isWatched) {
      this.tell((core, view) => core.rejoin(view));
      this.parts?.each((part) => part.tell((core, view) => core.rejoin(view)));
    } else {
      runtime.watched.add(this);
      this.parts?.each((part) => part.hold());
      this.attach();
    }
  }

  /** Undoes `hold`. The last one stops watching a tick later, in case another comes, or `now`. */
  release(now = this.isRead): void {
    if (--this.holds) return;
    if (now) this.leave();
    else this.owner.runtime.leaveSoon(this);
  }

  leave(): void {
    this.owner.runtime.watched.delete(this);
    clearTimeout(this.coalescing);
    this.coalescing = undefined;
    this.parts?.each((part) => part.release(true));
    this.detach();
  }

  private attach(): void {
    const { runtime } = this.owner;
    const session = (this.session = runtime.session);
    const fail = (error: PagefillError) => this.session === session && (this.touch().fail(error), runtime.notify());
    if (runtime.closing) fail(runtime.absence());
    session?.expect(this.spec);
    session?.tell((core) => {
      if (this.session !== session || this.view !== undefined) return;
      const initialData =
        !this.isSeeded && this.data && mayShow(this.data, runtime) ? { ...this.made, ...this.data } : undefined;
      this.isSeeded = true;
      session.watches.set((this.view = core.watch({ ...this.spec, initialData })), this);
    }, fail);
  }

  private detach(): void {
    const { session, view } = this;
    this.session = this.view = undefined;
    if (view === undefined) return;
    session!.watches.delete(view);
    session!.tell((core) => core.unwatch(view));
    this.seen = session!.changes;
  }

  /** Follows the cache into another scope, or into none. */
  move(): void {
    this.detach();
    this.touch();
    if (!this.isRead) this.attach();
  }

  /** Runs a command on the engine's view, once that is there. */
  tell(command: (core: Core, view: number) => void): void {
    const { session } = this;
    session?.tell(
      (core) => this.session === session && this.view !== undefined && command(core, this.view),
      (error) => this.touch().fail(error),
    );
  }

  /** Changes which rows the view has. `command` tells the engine. */
  retarget(change: Partial<Spec>, command: (core: Core, view: number) => void): void {
    this.spec = { ...this.spec, ...change };
    this.seen = -1;
    this.touch().changes++;
    this.tell(command);
    this.owner.runtime.notify();
  }

  /** Watches, after `command`, until nothing is in flight. It never rejects. */
  async settle(command?: (core: Core, view: number) => void): Promise<AnySnapshot> {
    if (!this.isRead) this.hold();
    if (command) this.tell(command);
    for (let session; session !== this.session;) {
      const its = (session = this.session);
      const start = (core: Core) =>
        this.session === its && this.view !== undefined ? core.settle(this.view) : core.flush();
      await its?.job(start).catch(() => {});
    }
    if (this.parts && this.isWatched) {
      this.current();
      await this.parts.settle();
    }
    const snapshot = this.current();
    if (this.coalescing) this.announce();
    if (!this.isRead) this.release();
    return snapshot;
  }

  refresh(): Promise<AnySnapshot> {
    const check = (core: Core, view: number) => core.check(view, true);
    const settled = this.settle(check);
    this.parts?.each((part) => part.tell(check));
    return settled;
  }

  /** Gives the rows, which are about to change. Subscribers hear of it once the engine returns. */
  touch(): Rows {
    this.checkEpoch();
    if (!this.isTouched && this.isWatched) {
      this.isTouched = true;
      this.owner.runtime.later(() => {
        this.isTouched = false;
        const { slots, changes } = this.rows;
        // Each snapshot costs as much as the view is long, so a long one makes only a few.
        if (slots.length > MANY_ROWS && changes < slots.length / 8 && slots.findLast(isPending)) {
          this.coalescing ??= setTimeout(() => this.announce(), COALESCE_MS);
        } else this.announce();
      });
    }
    return this.rows;
  }

  private announce(): void {
    clearTimeout(this.coalescing);
    this.coalescing = undefined;
    if (this.parts) this.current();
    this.onChange?.();
  }

  /** Forgets what was shown in another scope, or before a `clear()`. Closing forgets nothing. */
  private checkEpoch(): void {
    const { session, closing } = this.owner.runtime;
    if (this.epoch === session?.epoch || closing) return;
    this.epoch = session?.epoch;
    this.rows = new Rows();
    this.snapshot = undefined;
    this.seen = -1;
  }

  serverSnapshot(): AnySnapshot {
    if (!this.initial) {
      const rows = this.data ? initialRows(this.data, this.spec, this.owner.definition) : new Rows();
      rows.make(this.owner.definition.options.parse, this.owner.runtime.report);
      this.initial = [rows, makeSnapshot(rows, this.spec, undefined, this.parts?.dressPending)];
    }
    return this.initial[1];
  }

  /** The snapshot. Where nothing watches, it is what memory has. */
  current(): AnySnapshot {
    const { runtime, definition } = this.owner;
    const { session } = runtime;
    this.checkEpoch();
    const { rows } = this;
    if (!this.isWatched && session?.core && this.seen !== session.changes) {
      this.seen = session.changes;
      const error = this.snapshot?.status === 'error' && this.snapshot.error;
      try {
        session.peek(this.spec, rows);
        // Memory does not keep failures, so the view keeps its own for as long as it lacks rows.
        if (error && (!(rows.flags & Status.Listed) || rows.slots.some(isPending))) rows.fail(error);
      } catch (error) {
        rows.fail(error as PagefillError);
      }
    }
    if (this.data && !this.snapshot && mayShow(this.data, runtime)) {
      const hasMore = rows.flags & Status.Listed && (this.isWatched || !rows.slots.some(isPending));
      if (!hasMore && !rows.error) return this.initial![1];
      if (!hasMore && !rows.slots.length && ![403, 404, 410].includes(rows.error!.status!)) {
        if (this.failedInitial?.error !== rows.error)
          this.failedInitial = { ...this.initial![1], isStale: true, error: rows.error };
        return this.failedInitial!;
      }
      rows.parse = this.initial![0].parse;
      rows.offer(this.initial![0].slots);
    }
    if (!this.snapshot && !rows.changes && !this.data) return this.serverSnapshot();
    if (rows.changes || !this.snapshot || this.parts) {
      const hasChanged = rows.changes > 0 || !this.snapshot;
      rows.make(definition.options.parse, runtime.report);
      if (this.parts?.update(rows, hasChanged) || hasChanged) {
        const last = this.snapshot ?? (this.data && !mayShow(this.data, runtime) ? undefined : this.initial?.[1]);
        this.snapshot = makeSnapshot(rows, this.spec, last, this.parts?.dress, this.parts?.isFetching());
      }
    }
    return this.snapshot!;
  }
}

import type { Core } from '../../build/core.js';
import type { PagefillError } from '../base/error.js';
import { isPending, Rows } from '../base/rows.js';
import type { Viewer } from '../base/scope.js';
import type { Spec } from '../base/spec.js';
import type { InitialData, Snapshot } from '../types/index.js';
import { copyArgument } from './check.js';
import { Includes } from './include.js';
import { initialRows, mayShow } from './initial.js';
import type { Owner } from './runtime.js';
import type { Session } from './session.js';
import { makeSnapshot } from './snapshot.js';

type AnySnapshot = Snapshot<unknown>;

/** The state behind a view: its rows, its snapshot, and its place in the engine while it is held. */
export class Watch implements Viewer {
  /** Called when the snapshot may have changed. */
  onChange: (() => void) | undefined;
  readonly #owner: Owner;
  readonly #isRead: boolean;
  /** The rows as the engine has them. */
  #rows = new Rows();
  /** The head start's rows, which show until the engine's have caught up. */
  #preview: Rows | undefined;
  #snapshot: AnySnapshot | undefined;
  /** The session in which it is watched. */
  #session: Session | undefined;
  /** The epoch that the rows are from. */
  #epoch: object | undefined;
  #holds = 0;
  #isTouched = false;
  /** Goes up whenever `parse` has refused an item, which may then be fetched again. */
  #refusals = 0;
  #initial: [Rows, AnySnapshot] | undefined;
  #failedInitial: AnySnapshot | undefined;
  #seed: object | undefined;
  readonly #data: InitialData | undefined;
  readonly #includes: Includes | undefined;

  constructor(
    owner: Owner,
    public spec: Spec,
    data?: InitialData,
    /** Whether it is a read, which its caller holds, and which stays out of any other scope. */
    isRead = false,
  ) {
    this.#owner = owner;
    this.#data = data;
    this.#isRead = isRead;
    if (owner.includes.length) {
      this.#includes = new Includes(owner, (owner, spec) =>
        Object.assign(new Watch(owner, spec), { onChange: () => this.touch() }),
      );
    }
    if (data) {
      this.#seed = { ...spec, ...copyArgument(() => data, 'initialData') };
      this.serverSnapshot();
      mayShow(data, owner.runtime);
    }
  }

  get #isWatched(): boolean {
    return this.#owner.runtime.watched.has(this);
  }

  /** Starts to watch, or goes on. A further subscriber wakes a view that `clear()` emptied. */
  hold(): void {
    const { runtime } = this.#owner;
    const isNew = !this.#isWatched;
    runtime.leaving.delete(this);
    runtime.watched.add(this);
    runtime.retry();
    this.#holds++;
    this.#includes?.each((watch) => (isNew ? watch.hold() : (watch.hold(), watch.release())));
    if (isNew) this.#attach();
    else this.#session?.tell((host) => host.views.watch(this));
  }

  /** Undoes `hold`. The last one stops watching a tick later, in case another comes, or `now`. */
  release(now = this.#isRead): void {
    if (--this.#holds) return;
    if (now) this.leave();
    else this.#owner.runtime.leaveSoon(this);
  }

  leave(): void {
    this.#owner.runtime.watched.delete(this);
    this.#includes?.each((watch) => watch.release(true));
    this.#detach();
  }

  #attach(): void {
    const { runtime } = this.#owner;
    const session = (this.#session = runtime.session);
    const failure = runtime.closing ? runtime.absence() : session?.failure;
    if (failure) this.doubt(failure);
    session?.watched.add(this);
    this.#askHeadStart();
    session?.tell((host) => host.views.watch(this));
  }

  #detach(): void {
    const session = this.#session;
    this.#session = undefined;
    session?.watched.delete(this);
    session?.tell((host) => host.views.unwatch(this));
  }

  move(): void {
    this.#detach();
    this.touch();
    if (!this.#isRead) this.#attach();
  }

  takeSeed(): object | undefined {
    const seed = this.#seed;
    this.#seed = undefined;
    return seed && mayShow(this.#data!, this.#owner.runtime) ? seed : undefined;
  }

  /** Has the head start show the view, if the engine is not there yet. */
  #askHeadStart(): void {
    const { loader, notifier } = this.#owner.runtime;
    const session = this.#session;
    const { spec } = this;
    if (!session || session.host) return;
    if (spec.ids?.length === 0 || this.#data) return loader.soon();
    if (!session.headStart) return loader.now();
    const showing = session.headStart.show(spec, (rows) => {
      if (this.#session !== session || this.spec !== spec) return;
      this.touch();
      if (this.#preview) rows.succeed(this.#preview);
      if (session.failure) rows.doubt(session.failure);
      this.#preview = rows;
      notifier.notify();
    });
    loader.waitFor(showing);
  }

  doubt(error?: PagefillError): void {
    const rows = this.rowsToPatch();
    (this.#preview ?? (error && rows))?.doubt(error);
    this.touch();
  }

  /** Runs a command on the engine's view, once that is there. */
  tell(command: (core: Core, view: number) => void): void {
    this.#session?.tell((host) => host.views.command(this, command));
  }

  /** Changes which rows the view has. */
  retarget(change: Partial<Spec>): void {
    const spec = (this.spec = { ...this.spec, ...change });
    const rows = this.rowsToPatch();
    (this.#preview ?? rows).changes++;
    this.touch();
    this.#askHeadStart();
    this.#session?.tell((host) => host.views.retarget(this, spec));
    this.#owner.runtime.notifier.notify();
  }

  /** Watches, after `command`, until nothing is in flight. It never rejects. */
  async settle(command?: (core: Core, view: number) => void): Promise<AnySnapshot> {
    if (!this.#isRead) this.hold();
    if (command) this.tell(command);
    for (let session; session !== this.#session;) {
      session = this.#session;
      const settled = () => session?.ask((host) => host.views.settle(this)).catch(() => {});
      await settled();
      // Only now may `parse` have refused an item, which is then fetched again.
      const refusals = this.#refusals;
      this.current();
      if (refusals !== this.#refusals) await settled();
    }
    if (this.#includes && this.#session?.host) await this.#includes.settle();
    const snapshot = this.current();
    this.onChange?.();
    if (!this.#isRead) this.release();
    return snapshot;
  }

  refresh(): Promise<AnySnapshot> {
    const settled = this.settle((core, view) => core.refresh(view));
    this.#includes?.each((watch) => watch.tell((core, view) => core.refresh(view)));
    return settled;
  }

  touch(): void {
    if (this.#isTouched || !this.#isWatched) return;
    this.#isTouched = true;
    this.#owner.runtime.notifier.later(() => {
      this.#isTouched = false;
      if (this.#includes) this.current();
      this.onChange?.();
    });
  }

  /** Forgets what was shown in another scope, or before a `clear()`. Closing forgets nothing. */
  rowsToPatch(): Rows {
    const { session, closing } = this.#owner.runtime;
    if (this.#epoch === session?.epoch || closing) return this.#rows;
    this.#epoch = session?.epoch;
    this.#snapshot = this.#preview = undefined;
    return (this.#rows = new Rows());
  }

  serverSnapshot(): AnySnapshot {
    if (!this.#initial) {
      const { definition } = this.#owner;
      const rows = this.#data ? initialRows(this.#data, this.spec, definition) : new Rows();
      rows.make(definition.options.parse);
      this.#initial = [rows, makeSnapshot(rows, this.spec, undefined, this.#includes?.withIncluded)];
    }
    return this.#initial[1];
  }

  /** The snapshot of `initialData`, for as long as `rows` have nothing better. */
  #initialSnapshot(rows: Rows): AnySnapshot | undefined {
    const [initialRows, snapshot] = this.#initial!;
    const { error } = rows;
    const hasMore = rows.status.listed && (this.#isWatched || !rows.slots.some(isPending));
    if (!hasMore && !error) return snapshot;
    if (!hasMore && !rows.slots.length && ![403, 404, 410].includes(error!.status!)) {
      if (this.#failedInitial?.error !== error) this.#failedInitial = { ...snapshot, isStale: true, error };
      return this.#failedInitial;
    }
    return void rows.succeed(initialRows);
  }

  /** The snapshot. Where nothing watches, it is what memory has. */
  current(): AnySnapshot {
    const { runtime, definition } = this.#owner;
    const { session } = runtime;
    const data = this.#data;
    const includes = this.#includes;
    let rows = this.rowsToPatch();
    const host = session?.host;
    const peeker = this.#isWatched ? undefined : host;
    const catchUp = () =>
      peeker
        ? peeker.views.peek(this, this.#snapshot?.status === 'error' ? this.#snapshot.error : undefined)
        : host?.publish();
    catchUp();
    // The engine has caught up once it has read the disk, and knows the order.
    const { reading, listed } = rows.status;
    if (this.#preview && (peeker || (!reading && (listed || rows.error || session?.hasChanged)))) {
      rows.succeed(this.#preview);
      this.#preview = undefined;
    }
    rows = this.#preview ?? rows;
    const hasInitial = data && mayShow(data, runtime);
    const initial =
      !this.#snapshot && (hasInitial ? this.#initialSnapshot(rows) : !data && !rows.changes && this.serverSnapshot());
    if (initial) return initial;
    const hasChanged = rows.changes > 0 || !this.#snapshot;
    const refused = hasChanged || includes ? rows.make(definition.options.parse) : [];
    if (refused.length && host) {
      this.#refusals++;
      runtime.notifier.quietly(
        () => host.run(({ core }) => core.refuse(this.spec.collection, { ids: refused })),
        false,
      );
      catchUp();
      rows.make(definition.options.parse);
    }
    if (includes?.update(rows, hasChanged) || hasChanged) {
      const last = this.#snapshot ?? (data && !hasInitial ? undefined : this.#initial?.[1]);
      this.#snapshot = makeSnapshot(rows, this.spec, last, includes?.withIncluded, includes?.isFetching());
    }
    return this.#snapshot!;
  }
}

import type { Core } from '../../build/core.js';
import type { PagefillError } from '../base/error.js';
import type { Rows } from '../base/rows.js';
import type { Viewer } from '../base/scope.js';
import type { Spec } from '../base/spec.js';
import type { InitialData, Snapshot } from '../types/index.js';
import { copyArgument } from './check.js';
import { Display } from './display.js';
import { Includes } from './include.js';
import { mayShow } from './initial.js';
import type { Owner } from './runtime.js';
import type { Session } from './session.js';

type AnySnapshot = Snapshot<unknown>;

/** The state behind a view: its place in the engine or the head start, while it is held. */
export class Watch implements Viewer {
  /** Called when the snapshot may have changed. */
  onChange: (() => void) | undefined;
  readonly #owner: Owner;
  readonly #isRead: boolean;
  readonly #display: Display;
  /** How many rows the head start is to show of a feed that has gone on. */
  #depth = 0;
  /** The session in which it is watched. */
  #session: Session | undefined;
  #holds = 0;
  #isTouched = false;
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
    this.#display = new Display(owner, this, data, this.#includes);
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
    if (failure || session?.earlyWrites.size) this.markStale(failure);
    session?.watched.add(this);
    this.#depth = 0;
    void this.#askHeadStart();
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

  /** Has the head start show the view, if the engine is not there yet. Resolves to whether it has shown it all. */
  async #askHeadStart(): Promise<boolean> {
    const { loader, notifier } = this.#owner.runtime;
    const [session, { spec }, depth] = [this.#session, this, this.#depth];
    if (!session || session.host) return false;
    if (spec.ids?.length === 0 || this.#data || !session.headStart) return (loader.soon(), false);
    const showing = session.headStart.show(spec, depth || spec.count!, (preview) => {
      if (this.#session !== session || this.spec !== spec || this.#depth !== depth) return;
      this.touch();
      this.#display.preview = preview;
      notifier.notify();
    });
    loader.waitFor(showing);
    return showing.then(
      () => true,
      () => false,
    );
  }

  markStale(error?: PagefillError): void {
    const { preview, rows } = this.#display;
    if (preview) preview.update(error);
    else if (error) rows.markStale(error);
    this.#display.showEarlyWrites();
    this.touch();
  }

  /** Has a feed load its next page. Resolves once that shows, whoever has loaded it. */
  nextPage(): Promise<AnySnapshot> {
    const { rows, hasNextPage } = this.current();
    const settled = this.settle((core, view) => core.nextPage(view, hasNextPage ? rows.length : 0));
    const session = this.#session;
    if (!session || session.host || !hasNextPage) return settled;
    this.#depth = rows.length + this.spec.count!;
    this.#display.preview?.awaitMore();
    this.touch();
    this.#owner.runtime.notifier.notify();
    return Promise.race([settled, this.#askHeadStart().then((isShown) => (isShown ? this.current() : settled))]);
  }

  /** Runs a command on the engine's view, once that is there. */
  tell(command: (core: Core, view: number) => void): void {
    this.#session?.tell((host) => host.views.command(this, command));
  }

  /** Changes which rows the view has. */
  retarget(change: Partial<Spec>): void {
    const spec = (this.spec = { ...this.spec, ...change });
    this.#display.shown.changes++;
    this.touch();
    void this.#askHeadStart();
    this.#session?.tell((host) => host.views.retarget(this, spec));
    this.#owner.runtime.notifier.notify();
  }

  /** Watches, after `command`, until nothing is in flight. It never rejects. */
  async settle(command?: (core: Core, view: number) => void): Promise<AnySnapshot> {
    if (!this.#isRead) this.hold();
    if (command) this.tell(command);
    for (let session; session !== this.#session;) {
      session = this.#session;
      await session?.ask((host) => host.views.settle(this)).catch(() => {});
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

  rowsToPatch(): Rows {
    return this.#display.rows;
  }

  serverSnapshot(): AnySnapshot {
    return this.#display.serverSnapshot();
  }

  /** The snapshot. Where nothing watches, it is what memory has. */
  current(): AnySnapshot {
    const views = this.#owner.runtime.session?.host?.views;
    const catchUp = (refused?: string[]) => views?.catchUp(this, this.#isWatched, this.#display.failure, refused);
    catchUp();
    return this.#display.update(this.#isWatched, !!views, catchUp);
  }
}

// The engine hears of the writes that ended before it ran while it still has no rows, so it cannot
// place theirs. Only the refresh that follows can, and the head start's rows stay until then.

import type { Viewer } from '../base/scope.js';
import type { Runner } from './runner.js';
import type { Views } from './views.js';
import type { Writes } from './writes.js';

export class Holdover {
  /** The views that go on showing the head start's rows. */
  private held: Viewer[] = [];

  constructor(private readonly runner: Runner) {}

  async start(views: Views, writes: Writes): Promise<void> {
    const { runner } = this;
    const placing = [...runner.scope.earlyWrites].filter(
      ({ outcome, draft, edit, collection }) =>
        outcome && 'result' in outcome && (draft ?? (edit && runner.shared.catalog.hasRules(collection))),
    );
    const viewers = [...new Set(placing.map(({ collection }) => collection))]
      .flatMap((collection) => views.of(collection))
      .filter(({ spec }) => spec.list);
    if (!viewers.length) return;
    const feeds = viewers.filter(({ spec }) => spec.kind === 'feed');
    // The user's own row must not wait behind `newCount`.
    for (const feed of feeds) views.setLive(feed, true);
    this.held = viewers;
    await writes.idle();
    await Promise.allSettled(viewers.map((viewer) => views.quiet(viewer)));
    runner.run(() => (this.end(), feeds.forEach((feed) => views.setLive(feed, !!feed.spec.live))));
  }

  holds(collection: string): boolean {
    return this.held.some(({ spec }) => spec.collection === collection);
  }

  /** Lets the views go over to the engine's rows, all at once. What the app does next must show at once, too. */
  end(): void {
    for (const viewer of this.held.splice(0)) viewer.touch();
  }
}

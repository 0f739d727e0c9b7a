/**
 * The note that a scope's disk missed an invalidation (1) or a `clear()` (2). It is in
 * localStorage, so a worker has none. Its fraction is random, which shows whether another tab has
 * written it since: a session takes back only a note that it has made up for in full.
 */
export class Distrust {
  /** The level that was found at the start. */
  readonly found: number;
  private own: number;

  constructor(private readonly key: string) {
    this.own = this.exchange();
    this.found = Math.floor(this.own);
  }

  /** Raises the note to `level` or, with 0, takes it back. */
  set(level: number): void {
    const note = this.exchange();
    const isOwn = !note || note === this.own;
    if (!level && !isOwn) return;
    const written = this.exchange(level && Math.max(level, Math.floor(note)) + Math.random() / 2);
    this.own = isOwn ? written : 0;
  }

  private exchange(note?: number): number {
    try {
      if (note) localStorage.setItem(this.key, String(note));
      else if (note === 0) localStorage.removeItem(this.key);
      return Number(localStorage.getItem(this.key)) || 0;
    } catch {
      return 0;
    }
  }
}

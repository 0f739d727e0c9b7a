import type { Missed } from '../../build/core.js';
import type { Stored } from './database.js';
import type { Write } from './spec.js';

const LEVELS: Missed[] = ['nothing', 'invalidation', 'clear'];

/**
 * The note of what a scope's disk has missed. It is in localStorage, so a worker's lasts only as
 * long as the worker. Its fraction is random, which shows whether another tab has written it
 * since: a session takes back only a note that it has made up for in full.
 */
export class MissedNote {
  #own = 0;
  #inMemory = 0;
  readonly #key;

  constructor(key: string) {
    this.#key = key;
  }

  read(): Missed {
    return LEVELS[Math.min(Math.floor(this.#exchange()), 2)] ?? 'invalidation';
  }

  /** Reads the note, for an engine that will make up for it. */
  claim(): Missed {
    this.#own = this.#exchange();
    return this.read();
  }

  /** Raises the note to `missed` or, with `'nothing'`, takes it back. */
  set(missed: Missed): void {
    const note = this.#exchange();
    const level = LEVELS.indexOf(missed);
    const isOwn = !note || note === this.#own;
    if (!level && !isOwn) return;
    const written = this.#exchange(level && Math.max(level, Math.floor(note)) + Math.random() / 2);
    this.#own = isOwn ? written : 0;
  }

  #exchange(note?: number): number {
    try {
      if (note) localStorage.setItem(this.#key, String(note));
      else if (note === 0) localStorage.removeItem(this.#key);
      if (note !== undefined) this.#inMemory = 0;
      return Math.max(Number(localStorage.getItem(this.#key)) || 0, this.#inMemory);
    } catch {
      return (this.#inMemory = note ?? this.#inMemory);
    }
  }
}

// The messages between tabs that a tab with no engine needs. `Message` in `src/store/notice.rs`
// has the format.

/** Tells the other tabs to make everything stale, or to erase it. */
export const messageOf = (missed: Missed): string =>
  missed === 'clear' ? '0\t0\t0\t1\t\n' : '0\t0\t0\t0\t\ns\t7\t\t\t\t\n';

/** For how long a write counts as under way, should its tab die. */
const INTENT_LIFE = 30_000;

/** The same for everything, and that these writes are under way, or have ended. */
export const messageOfWrites = (writes: Write[]): string =>
  messageOf('invalidation') +
  writes
    .map(({ name, outcome }) => (outcome ? `r\t${name}\t\n` : `h\t${name}\t${Date.now() + INTENT_LIFE}\t7\t\t\t\t\n`))
    .join('');

/** A scope's ledger with everything made stale. `Ledger` in `src/store/ledger.rs` has the format. */
export function withAllStale(ledger?: Stored): Stored | undefined {
  const [birth, epoch, seq, floor] = ledger?.head.split('\t') ?? [];
  const line = `\t${+seq! + 1}\t7\t\t\t\t\n`;
  return ledger && { head: [birth, epoch, +seq! + 1, floor, ''].join('\t'), body: `${ledger.body}l${line}m${line}` };
}

export const saysCleared = (message: string): boolean => message.split('\t', 4)[3] === '1';

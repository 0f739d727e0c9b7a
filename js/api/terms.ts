// Tabs share a cookie, so only the scope that was opened last is known to fetch its own user's data.
// A term is the time for which a scope may store. The disk has those that are running, and each
// commit is checked against them (`src/store/terms.rs`). Messages only bring the news sooner.

import { type Database, nameOf } from '../base/database.js';

/** What the terms ask of a cache's time in one scope. */
interface Session {
  readonly scope: string | undefined;
  readonly isSuperseded: boolean;
  term: number;
  isTermKnown: Promise<unknown> | undefined;
  supersede(): void;
}

interface Term {
  scope: string;
  /** Random, and never used again. */
  number: number;
  /** After `clear()` a term is the clearing tab's alone, until a tab opens the scope. */
  isOpen: boolean;
}

/** What a tab does to a scope. */
type Step = 'open' | 'leave' | 'clear';

/** A step is told as it is taken, and again with whether the disk has it. */
type Message = [step: Step, scope: string, isStored?: boolean];

/** Whether a step on `scope` ends the term of the scope `own`. */
const ends = (step: Step, scope: string, own: string | undefined) =>
  step === 'open' ? scope !== own && scope !== 'public' : scope === own;

/** The terms after a step by the tab that has the term `number`. */
function after(terms: Term[], step: Step, scope: string, number: number): Term[] {
  const old = terms.find((term) => term.scope === scope);
  const others = terms.filter((term) => term !== old && !ends(step, scope, term.scope));
  const isOpen = step === 'open';
  if (!isOpen && (step === 'leave' || old?.number !== number)) return others;
  return [...others, { scope, number: (isOpen && old?.number) || Math.random(), isOpen }].sort(byNumber);
}

const byNumber = (a: Term, b: Term) => a.number - b.number;

interface Owner {
  readonly options: { name: string; persist?: boolean };
  readonly session: Session | undefined;
  /** Goes on in the same scope with nothing in memory, in this term. */
  restart(term: number): void;
}

export class Terms {
  /** Steps reach the disk in the order in which they were taken. */
  #line: Promise<unknown> = Promise.resolve();
  /** How many have yet to. They will come after any that another tab has already told of. */
  #pending = 0;
  readonly #channel;
  readonly #owner;
  readonly #database;

  constructor(owner: Owner, database: Database) {
    this.#owner = owner;
    this.#database = database;
    this.#channel = globalThis.BroadcastChannel && new BroadcastChannel(nameOf(owner.options.name));
    (this.#channel as { unref?: () => void } | undefined)?.unref?.();
    this.#channel?.addEventListener('message', ({ data: [step, scope, isStored] }: MessageEvent<Message>) => {
      const { session } = owner;
      if (isStored) this.check(true);
      else if (isStored === undefined && this.#pending) return;
      else if (ends(step, scope, session?.scope)) session?.supersede();
      else if (isStored === false && session?.isSuperseded && step === 'open' && scope === session.scope)
        owner.restart(0);
    });
  }

  /** Takes a step on a session's scope. The disk hears of it once that is `ready`, and only if it `isInUse`. */
  take(step: Step, session: Session, ready?: unknown, isInUse = this.#owner.options.persist !== false): void {
    const { scope } = session;
    if (scope === undefined) return;
    const tell = (isStored?: boolean) => this.#channel?.postMessage([step, scope, isStored]);
    const store = async () => {
      if (!isInUse && !session.term && this.#database.seemsEmpty()) return false;
      const term = await this.#update(scope, (terms = []) => after(terms, step, scope, session.term));
      if (step === 'clear' || (step === 'open' && !session.term)) session.term = term?.number ?? 0;
      this.#judge(session, term, step === 'open');
      return true;
    };
    tell();
    this.#pending++;
    this.#line = Promise.allSettled([this.#line, ready])
      .then(store)
      .then(tell, () => tell(false))
      .finally(() => this.#pending--);
    if (step !== 'leave') session.isTermKnown = this.#line;
  }

  /** Looks at the record. Where it `isCurrent`, it also outranks what a message has said. */
  check(isCurrent = false): void {
    this.#line = this.#line
      .then(async () => {
        const { session } = this.#owner;
        if (session?.scope === undefined || !(session.term || session.isSuperseded)) return;
        const term = await this.#update(session.scope);
        if (term !== null) this.#judge(session, term, isCurrent);
      })
      .catch(() => {});
  }

  /** Resolves to the scope's term after `change`, or to null if there is no record. */
  async #update(scope: string, change?: (terms?: Term[]) => Term[]): Promise<Term | undefined | null> {
    let terms: Term[] | undefined;
    await this.#database.update('terms', (old) => {
      try {
        terms = [...(JSON.parse(old!.body) as Term[])];
      } catch {
        // It is absent or damaged, which says nothing against any tab.
        terms = undefined;
      }
      const body = change && JSON.stringify((terms = change(terms)));
      return body && body !== old?.body ? { head: '', body } : undefined;
    });
    return terms ? terms.find((term) => term.scope === scope) : null;
  }

  #judge(session: Session, term: Term | undefined | null, isCurrent: boolean): void {
    if (session !== this.#owner.session) return;
    if (term?.number === session.term && !(session.isSuperseded && isCurrent)) return;
    if (term?.isOpen) this.#owner.restart(term.number);
    else session.supersede();
  }

  /** Resolves once the steps so far have been stored. */
  async close(): Promise<void> {
    await this.#line;
    this.#channel?.close();
  }
}

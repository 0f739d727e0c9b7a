import { nameOf } from '../base/database.js';
import type { Scope } from '../base/scope.js';

/**
 * Has `take` hear of the writes that other sessions of the scope have sent with no engine. Gives
 * what removes their notes and this session's own, once the disk has heard of them, if there are any.
 */
export function takeNotes({ key, writesKey, database }: Scope, take: (message: string) => void) {
  try {
    const notes = Object.entries<string>(localStorage).filter(([name]) => database && name.startsWith(`${key} `));
    for (const [name, message] of notes) if (name !== writesKey) take(message);
    const remove = () =>
      notes.forEach(([name, message]) => localStorage.getItem(name) === message && localStorage.removeItem(name));
    return notes.length ? remove : undefined;
  } catch {
    // Where there is no localStorage, no note was left.
    return undefined;
  }
}

/** Tells the next head start that something may be stored, so that it looks before it asks. */
export function markDatabase({ database, shared: { options } }: Scope): void {
  try {
    if (database && options.persist !== false) localStorage.setItem(nameOf(options.name), '1');
  } catch {
    // It then looks first anyway, or sends a request too many.
  }
}

// The one door from a cache to `pagefill/devtools`, and from a collection to `pagefill/tanstack`.
// It is no public API.

import type { Inspection } from '../../build/core.js';
import type { Notifying } from './scope.js';

export type { Held } from '../../build/core.js';

export const INSPECT = Symbol.for('pagefill.inspect');

/** What a cache has behind that door. */
export interface Inspected {
  inspect(): Inspection | undefined;
  /** Opens the scope that it is in, for every tab. */
  reopen(): void;
}

/** What a collection has behind that door. */
export interface Linked {
  runtime: {
    readonly session: { host?: { settleAll(collection: string): Promise<Error | undefined> } | undefined } | undefined;
    readonly notifier: Notifying;
    /** Each hears the collection's name when a write of it has ended. */
    readonly onWrite: Set<(collection: string) => void>;
    change(command: (host: { change(changes: object[]): Promise<void> }) => Promise<void>): Promise<void>;
  };
}

// The one door from a cache to `pagefill/devtools` and `pagefill/outbox`, and from a collection to `pagefill/tanstack`.
// It is no public API.

import type { Inspection } from '../../build/core.js';
import type { Notifying, Scope, Shared } from './scope.js';

export type { Held } from '../../build/core.js';

export const INSPECT = Symbol.for('pagefill.inspect');

/** What a cache has behind that door. */
export interface Inspected {
  inspect(): Inspection | undefined;
  /** Opens the scope that it is in, for every tab. */
  reopen(): void;
  readonly runtime: OutboxDoor;
  outbox?: {
    getSnapshot(): readonly { key: string; name: string; args: unknown; state: string; error?: { message: string } }[];
  };
}

/** What the outbox needs of a cache. */
export interface OutboxDoor extends Pick<Shared, 'Error'> {
  readonly notifier: Notifying & { guard(task: () => void): void };
  readonly session:
    | (Scope & {
        tell(command: (host: { writes: { waiting: { resume(): void } } }) => void): void;
        ask(command: (host: { flush(): Promise<void> }) => Promise<void>): Promise<void>;
      })
    | undefined;
  /** Each is called when the scope has been set, cleared or lost. */
  readonly onScope: Set<() => void>;
}

/** What the signal of an outbox's call has behind that door. */
export interface Call {
  /** Sorts the calls as they were made. */
  order: string;
  /** Whether earlier calls may yet be read from the disk. */
  isHeld(): boolean;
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

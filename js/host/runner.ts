import type { Core } from '../../build/core.js';
import type { Scope, Shared } from '../base/scope.js';

/** What the parts of the host need of the whole. */
export interface Runner {
  readonly core: Core;
  readonly scope: Scope;
  readonly shared: Shared;
  readonly holdover: { holds(collection: string): boolean; end(): void };
  /** Goes up whenever memory may have changed. */
  readonly changes: number;
  /** Runs a command, and shows what it changes. Its requests start at the end of the tick. */
  run(command: () => void): void;
  /** Runs a function of the app's that the engine has called, and that therefore cannot use the cache. */
  fromEngine<T>(task: () => T): T;
  /** Hands over what a burst of commands has changed so far. */
  publish(): void;
  /** Resolves when the engine's job with this number ends. */
  job(number: number): Promise<void>;
  /** Starts all that the engine has come to want. */
  dispatch(): void;
  /** Calls `onUnauthorized`, unless that is running. Resolves to whether it went well. */
  authorize(): Promise<boolean>;
}

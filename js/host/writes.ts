import type { WriteSpec } from '../base/spec.js';
import type { Runner } from './runner.js';

/** The app's writes that an engine has seen begin. */
export class Writes {
  private readonly numbers = new Map<WriteSpec, number>();
  private onIdle: (() => void) | undefined;

  constructor(private readonly runner: Runner) {}

  /** Resolves when the app may write. */
  begin(spec: WriteSpec): Promise<void> {
    const number = this.runner.core.beginWrite({ ...spec, remove: spec.kind === 'remove' });
    this.numbers.set(spec, number);
    return this.runner.job(number);
  }

  /** Ends a write, which has an `outcome` if it succeeded. One that another engine began only invalidates. */
  async end(spec: WriteSpec, outcome: { result?: unknown } | undefined): Promise<void> {
    const { core } = this.runner;
    const { collection, ids, lists = [{ collection, name: undefined }], useResult = false } = spec;
    const number = this.numbers.get(spec);
    const invalidations = () => [
      ...lists.map(({ collection, name }) => ({ op: 'list-invalidate', collection, list: name })),
      ...ids.map((id) => ({ op: 'invalidate', collection, id })),
    ];
    await this.runner.job(
      number === undefined
        ? core.apply(invalidations(), false)
        : core.endWrite(number, !!outcome, outcome?.result, useResult),
    );
    if (this.numbers.delete(spec) && !this.numbers.size) this.onIdle?.();
  }

  /** Resolves when all have ended. Gives nothing if none is under way. */
  idle(): Promise<void> | undefined {
    return this.numbers.size ? new Promise((resolve) => (this.onIdle = resolve)) : undefined;
  }
}

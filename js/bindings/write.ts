// The state of `useWrite`, for React and Vue alike.

/** What a write's button needs. */
export interface WriteResult<Args extends unknown[], R> extends WriteState<R> {
  /** Calls the function. It never rejects. */
  readonly run: (...args: Args) => Promise<{ data: R; error?: undefined } | { data?: undefined; error: unknown }>;
  /** Forgets `data` and `error`. */
  readonly reset: () => void;
}

export interface WriteState<R> {
  /** Whether any run is under way. */
  readonly isPending: boolean;
  /** What the run that began last has returned. */
  readonly data: R | undefined;
  /** What it has thrown. */
  readonly error: unknown;
}

export const IDLE: WriteState<never> = { isPending: false, data: undefined, error: undefined };

/** `run` and `reset` for `write`. They tell `show` of each new state. */
export function trackWrite<Args extends unknown[], R>(
  write: (...args: Args) => PromiseLike<R> | R,
  show: (state: WriteState<R>) => void,
): Omit<WriteResult<Args, R>, keyof WriteState<R>> {
  let running = 0;
  let last: { data?: R; error?: unknown } = {};
  const update = () => show({ ...IDLE, ...last, isPending: running > 0 });
  return {
    async run(...args) {
      const own = (last = {});
      running++;
      update();
      const outcome = await (async () => ({ data: await write(...args) }))().catch((error: unknown) => ({ error }));
      Object.assign(own, outcome);
      running--;
      update();
      return outcome;
    },
    reset() {
      last = {};
      update();
    },
  };
}

/** Work that the views of one moment share. `run` is called once `start` has resolved, with a result for each value. */
export function gathering<T, R>(start: (() => unknown) | undefined, run: (all: T[]) => Promise<R[]> | R[]) {
  let open: [T[], Promise<R[]>] | undefined;
  return (value: T): Promise<R> => {
    const all = open?.[0] ?? [];
    open ??= [all, Promise.resolve(start?.()).then(() => ((open = undefined), run(all)))];
    const index = all.push(value) - 1;
    return open[1].then((results) => results[index]!);
  };
}

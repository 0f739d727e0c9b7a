// What every contestant is given, and must do.

export const SIZE = 50;
/** How many items a kept list has. */
export const KEPT = 10_000;

export interface Item {
  id: number;
  title: string;
  score: number;
  tags: string[];
  author: { name: string; karma: number };
  body: string;
}

const WORDS = 'page cache order item row view list feed stale fresh batch disk memory lease scope entry'.split(' ');

let text: string | undefined;

/** An item of about 1 KB. Its body is cut from one long text, so that making it costs next to nothing. */
export function itemOf(id: number): Item {
  let state = 1;
  text ??= Array.from({ length: 20_000 }, () => WORDS[(state = (state * 48_271) % 0x7fff_ffff) % WORDS.length]).join(
    ' ',
  );
  const [start, author] = [(id * 853) % 100_000, { name: `user ${id % 997}`, karma: id % 113 }];
  return {
    id,
    title: `item ${id}`,
    score: id % 1000,
    tags: WORDS.slice(id % 12, (id % 12) + 4),
    author,
    body: text.slice(start, start + 870),
  };
}

/** Pages count from 0. */
export const idsOf = (page: number): number[] => Array.from({ length: SIZE }, (_, index) => page * SIZE + index);

/** Resolves in a task of its own, with none of the delay of a timer. */
export function nextTask(): Promise<unknown> {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(0);
  return new Promise((resolve) => (port1.onmessage = resolve)).finally(() => port1.close());
}

/** A backend inside the page. Each reply comes in a task of its own. */
export const backend = {
  calls: 0,
  async ids(page: number): Promise<number[]> {
    backend.calls++;
    await nextTask();
    return idsOf(page);
  },
  async items(ids: readonly (number | string)[]): Promise<Item[]> {
    backend.calls++;
    await nextTask();
    return ids.map((id) => itemOf(+id));
  },
  page: (page: number): Promise<Item[]> => backend.items(idsOf(page)),
};

export interface Store {
  /** Does what a component does: subscribes, takes the full page, and leaves. */
  open(page: number): Promise<readonly Item[]> | readonly Item[];
  /** The first page of all the stored items that have this tag, by falling score and then by ID. */
  filter?(tag: string): Promise<readonly Item[]> | readonly Item[];
  /** Resolves when all that was fetched is stored. */
  flush(): Promise<unknown>;
  /** Resolves when all of its code runs, if that may be after the first page. */
  started?(): Promise<void>;
  /** Drops what memory holds of stored pages, where a large store would not fit otherwise. */
  shed?(): void;
}

export type Peer = () => Promise<Store> | Store;

/** What {@link Store.filter} is to give. */
export const filtered = (items: Item[], tag: string): Item[] =>
  items
    .filter(({ tags }) => tags.includes(tag))
    .sort((a, b) => b.score - a.score)
    .slice(0, SIZE);

export function verify(items: readonly Item[], page: number): void {
  const isRight = (item: Item, index: number) =>
    item.body === itemOf(page * SIZE + index).body && item.id === page * SIZE + index;
  if (items.length !== SIZE || !items.every(isRight)) throw new Error(`page ${page} has the wrong rows`);
}

/** What `read` gives, as soon as it gives something: at once, or when `subscribe` next calls. */
export function first<T>(subscribe: (listener: () => void) => () => void, read: () => T | undefined): T | Promise<T> {
  let resolve: ((value: T) => void) | undefined;
  const stop = subscribe(() => {
    const value = resolve && read();
    if (value) resolve!(value);
  });
  const value = read();
  if (!value) return new Promise<T>((done) => (resolve = done)).finally(stop);
  stop();
  return value;
}

// Brings a database of format 1 to format 2. Only this file knows the old layouts, which
// `docs/stored-format.md` describes. It runs in the upgrade's own transaction, so one that is cut off
// leaves format 1 as it was.

import { digest } from '../../build/core.js';

interface StoredRecord {
  key: string;
  rank: number;
  head: string;
  body: string;
}

/** The fields of a line, still escaped. */
type Line = string[];

interface Segment {
  /** Its time, and whether it is revoked. */
  stamp: Line;
  skew: number;
  tokens: Line;
  entries: Line[];
}

interface Span {
  ends: Line;
  segments: Segment[];
  /** The rows that a feed had. */
  shown?: [start: number, end: number];
}

const LIST_KEY = /^((?:"(?:[^"\\]|\\.)*"){4}.*)#([gcfs])(\d+)$/s;
const MAX_SEGMENT = 256;
const MAIN_QUEUE = 2 ** 50;

const linesOf = (text: string): Line[] => text.split('\n').map((line) => line.split('\t').slice(0, -1));
const textOf = (lines: (string | number)[][]) => lines.map((line) => `${[...line, ''].join('\t')}\n`).join('');
const padded = (entry: Line) => (entry.length === 4 ? [...entry, ''] : entry);

/** A token that named no direction goes forward. */
const withDirection = (token = '') => token.replace(/^\d\\t(?:[^\\]|\\[^t])*\\t(?=\\n)/, '$&0\\t');

const answer = <T>(request: IDBRequest<T>) =>
  new Promise<T>((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error!);
  });

/** A record's meta line, and its other lines. */
function split({ body }: StoredRecord): [meta: Line, lines: Line[]] {
  const lines = linesOf(body).slice(0, -1);
  return [lines[0]?.[0] === 'm' ? lines.shift()!.slice(1) : ['', ''], lines];
}

function blockOf(record: StoredRecord): string {
  const [meta, [extent, ...slots]] = split(record);
  return textOf([meta, extent!, ...slots.map((slot) => [...slot.slice(0, 3), ...padded(slot.slice(3))])]);
}

/** A run from the list's head, as a span. `chunk` gives the body of a later chunk. */
function spanOfRun([end, marks, digests, ...first]: Line[], chunk: (number: number) => string): Span {
  const [, ended, offset, token, hidden, depth, length] = end!;
  const lost = digests!.findIndex((wanted, index) => digest(chunk(index + 1)) !== +wanted);
  const later = digests!.slice(0, lost < 0 ? undefined : lost).flatMap((_, index) => linesOf(chunk(index + 1)));
  const entries = [...first, ...later].filter((entry) => entry.length).map(padded);
  const isWhole = entries.length === +length!;
  const segments: Segment[] = [];
  for (let [mark, start] = [0, 0]; mark < marks!.length; mark += 3) {
    const stop = Math.min(+marks![mark]!, entries.length);
    while (start < stop || !(entries.length || segments.length)) {
      const own = entries.slice(start, (start = Math.min(stop, start + MAX_SEGMENT)));
      const stamp = [marks![mark + 1]!, isWhole ? marks![mark + 2]! : '1'];
      segments.push({ stamp, skew: +offset! - +length!, tokens: ['', ''], entries: own });
    }
  }
  if (isWhole && ended === '0') segments.at(-1)!.tokens[1] = withDirection(token);
  const span: Span = { ends: ['1', isWhole ? ended! : '0'], segments };
  return +depth! ? { ...span, shown: [+hidden!, +hidden! + +depth!] } : span;
}

function spansOf(lines: Line[]): Span[] {
  const spans: Span[] = [];
  for (const [tag, ...fields] of lines.slice(1)) {
    const segments = spans.at(-1)?.segments;
    if (tag === 's') spans.push({ ends: fields, segments: [] });
    else if (tag === 'e') segments!.at(-1)!.entries.push(padded(fields));
    else
      segments!.push({ stamp: fields.slice(0, 2), skew: 0, tokens: fields.slice(3).map(withDirection), entries: [] });
  }
  for (const { ends, segments } of spans) {
    if (ends[0] === '1') segments[0]!.tokens[0] = '';
    if (ends[1] === '1') segments.at(-1)!.tokens[1] = '';
  }
  return spans;
}

/** The suffixes and bodies of the records that take the place of an order's runs and spans, and their head. */
function outlineOf(records: Map<string, StoredRecord>): [bodies: [string, string][], head: Line] {
  const heads = ['c0', 'f0', 's0'].flatMap((name) => {
    const record = records.get(name);
    return record ? { name, record, head: linesOf(record.head)[0]! } : [];
  });
  // Where spans overlap, the later one wins.
  heads.sort((a, b) => +a.head[3]! - +b.head[3]!);
  let [meta, total, depth] = [['', ''], '', 0];
  const [bodies, bookmarks, spanLines]: [[string, string][], number[], (string | number)[][]] = [[], [], []];
  for (const { name, record, head } of heads) {
    const [ownMeta, lines] = split(record);
    [meta, total] = [ownMeta[0] ? ownMeta : meta, lines[0]![0] || total];
    if (name === 'c0') depth = +lines[0]![6]!;
    const chunk = (number: number) => records.get(`${name[0]}${number}`)?.body ?? '';
    for (const { ends, segments, shown } of name === 's0' ? spansOf(lines) : [spanOfRun(lines, chunk)]) {
      if (shown) bookmarks.push(0, spanLines.length / 2, ...shown);
      const chunks = segments.flatMap(({ entries, skew, tokens }) => {
        const body = textOf([[entries.length, skew, ...tokens], ...entries]);
        return [bodies.push([`k${bodies.length}`, body]) - 1, digest(body)];
      });
      const stamps = segments.flatMap(({ stamp }) => [1, stamp[0]!, head[2] === '1' ? 1 : stamp[1]!]);
      spanLines.push([...ends, ...chunks], stamps);
    }
  }
  bodies.push(['o', textOf([meta, [bodies.length, total, depth], bookmarks, ...spanLines])]);
  // An invalidation that any of the records had yet to hear of makes all of it stale.
  const seq = Math.min(...heads.map(({ head }) => +head[1]!));
  return [bodies, ['', `${seq}`, '0', ...heads.at(-1)!.head.slice(3)]];
}

export async function migrate(store: IDBObjectStore): Promise<void> {
  const orders = new Map<string, string[]>();
  for (const key of (await answer(store.getAllKeys())) as string[]) {
    const order = LIST_KEY.exec(key)?.[1];
    if (!order) continue;
    if (!orders.has(order)) orders.set(order, []);
    orders.get(order)!.push(key);
  }
  const last = await answer(store.index('rank').openKeyCursor(IDBKeyRange.upperBound(MAIN_QUEUE, true), 'prev'));
  let clock = Number(last?.key ?? 0);
  const put = (key: string, [, ...head]: Line, body: string, rank = ++clock) =>
    store.put({ key, rank, head: textOf([[new Blob([key, body]).size, ...head]]).slice(0, -1), body });
  /** A record that is damaged is dropped, and its list is fetched again. */
  const unlessDamaged = (task: () => void) => {
    try {
      task();
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
    }
  };

  for (const [order, keys] of orders) {
    const runs = new Map<string, StoredRecord>();
    for (const record of await Promise.all(keys.map((key) => answer(store.get(key) as IDBRequest<StoredRecord>)))) {
      const name = record.key.slice(order.length + 1);
      store.delete(record.key);
      if (name[0] !== 'g') runs.set(name, record);
      else unlessDamaged(() => put(record.key, linesOf(record.head)[0]!, blockOf(record), record.rank));
    }
    unlessDamaged(() => {
      const [bodies, head] = runs.size ? outlineOf(runs) : [[], []];
      for (const [name, body] of bodies) put(`${order}#${name}`, head, body);
    });
  }
  // The next commit counts the bytes anew.
  store.delete('usage');
}

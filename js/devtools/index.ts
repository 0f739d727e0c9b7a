// An inspector panel. It imports no code of the cache, and reaches it through `INSPECT`.

import { type Held, INSPECT, type Inspected } from '../base/inspect.js';
import type { Cache, CacheEvent } from '../types/index.js';
import { element, type Line, MAX_ROWS, Table } from './table.js';

/** The options of {@link mountDevtools}. */
export interface DevtoolsOptions {
  /** Where to put the panel: `document.body` by default. */
  target?: Element;
  /** Whether it starts open. It does not by default. */
  open?: boolean;
}

const INTERVAL = 1000;
const SAMPLES = 60;

const STYLE = `
:host { all: initial; color-scheme: light dark; position: fixed; z-index: 99999; right: 8px; bottom: 8px; }
details { max-width: calc(100vw - 36px); max-height: 70vh; overflow: auto; padding: 6px 10px; border: 1px solid GrayText;
  border-radius: 8px; background: Canvas; color: CanvasText; font: 12px/1.5 system-ui, sans-serif; }
details[open] { width: 560px; }
  @media (width < 1100px) { details { max-height: 40vh; } }
summary { position: sticky; top: 0; background: Canvas; cursor: pointer; font-weight: 600; }
h2 { margin: 10px 0 2px; font-size: 1em; }
p { margin: 4px 0; }
button, input { margin-right: 6px; font: inherit; }
section > div { height: 130px; overflow: auto; }
  table { width: 100%; table-layout: fixed; border-spacing: 0; }
td, th { text-align: left; }
td:first-child, td:last-child { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
th:first-child { width: 35%; }
svg { width: 100%; height: 40px; border-bottom: 1px solid GrayText; fill: none; stroke: seagreen; stroke-width: 2; }
polyline { vector-effect: non-scaling-stroke; }`;

function plot(ratios: number[]): Node {
  const [svg, line] = ['svg', 'polyline'].map((tag) => document.createElementNS('http://www.w3.org/2000/svg', tag));
  svg!.setAttribute('viewBox', `0 -0.05 ${SAMPLES - 1} 1.1`);
  svg!.setAttribute('preserveAspectRatio', 'none');
  line!.setAttribute('points', ratios.map((ratio, index) => `${index},${1 - ratio}`).join(' '));
  svg!.append(line!);
  return svg!;
}

function budget(name: string, used: number, max: number): Node {
  const mib = (bytes: number) => (bytes / 2 ** 20).toFixed(2);
  return element('p', {}, element('progress', { max, value: used }), ` ${name}: ${mib(used)} of ${mib(max)} MiB`);
}

function age(at: number): string {
  const seconds = Math.max(Math.round((Date.now() - at) / 1000), 0);
  return seconds < 120
    ? `${seconds} s`
    : seconds < 7200
      ? `${Math.round(seconds / 60)} min`
      : `${Math.round(seconds / 3600)} h`;
}

/** Shows a panel on `cache`: its hit ratio, budgets, requests, lists and items. Returns the function that removes it. */
export function mountDevtools(
  cache: Cache,
  { target = document.body, open = false }: DevtoolsOptions = {},
): () => void {
  const door = (cache as { [INSPECT]?: Inspected })[INSPECT];
  const ratios: number[] = [];
  const log: Line[] = [];
  let logged = 0;
  const add = (...cells: string[]) => log.unshift({ key: `${logged++}`, cells });
  const note = (event: CacheEvent) => {
    if (event.type === 'error') add(`${event.error.code} error`, event.error.message);
    if (event.type === 'request')
      add([event.collection, event.list ?? []].flat().join(' / '), event.ids?.join(', ') ?? event.url ?? 'a page');
    log.length = Math.min(log.length, MAX_ROWS);
  };
  // A failure reaches the panel as an event.
  const button = (label: string, act: () => Promise<void>) =>
    element('button', { onclick: () => void act().then(draw, draw) }, label);
  const nameOf = ({ collection, name, params }: Held) => `${collection} / ${name} ${params ?? ''}`;
  const invalidate = ({ collection, name, params }: Held) =>
    cache.apply([
      params
        ? { op: 'list-invalidate', collection, list: name, params: JSON.parse(params) as object }
        : { op: 'invalidate', collection, id: name },
    ]);
  const line = (held: Held): Line => ({
    key: nameOf(held),
    cells: [
      (held.watched ? '● ' : '') + nameOf(held),
      age(held.at) + (held.stale ? ', stale' : ''),
      held.stored ? 'memory, disk' : 'memory',
    ],
    action: () => button('Invalidate', () => invalidate(held)),
  });

  const figures = element('div', {});
  const requests = new Table('Requests', ['For', 'IDs or URL']);
  const calls = new Table('Outbox', ['Call', 'State']);
  const [lists, items] = ['Lists', 'Items'].map(
    (title) => new Table(title, ['Name (● watched)', 'Age', 'Level', '']),
  ) as [Table, Table];
  const filter = element('input', {
    type: 'search',
    placeholder: 'Filter',
    ariaLabel: 'Filter lists and items',
    oninput: () => draw(),
  });
  const actions = element(
    'p',
    {},
    filter,
    button('Invalidate all', () => cache.apply([{ op: 'reset' }])),
    button('Clear', () => cache.clear().finally(() => door?.reopen())),
  );
  const panel = element(
    'details',
    { open, ontoggle: () => draw() },
    element('summary', {}, 'pagefill'),
    figures,
    actions,
    ...[requests, lists, items, calls].map((table) => table.element),
  );

  function draw(): void {
    if (!panel.open) return;
    const stats = cache.stats();
    const { maxMemoryBytes = 0, maxDiskBytes = 0, held = [] } = door?.inspect() ?? {};
    const counts = `${stats.memoryHits} from memory, ${stats.diskHits} from disk, ${stats.misses} missed`;
    figures.replaceChildren(
      element('h2', {}, `Hit ratio ${Math.round(stats.hitRatio * 100)}%: ${counts}`),
      plot(ratios),
      budget('Memory', stats.memoryBytes, maxMemoryBytes),
      budget(stats.storage === 'memory' ? 'Disk (not in use)' : 'Disk', stats.diskBytes, maxDiskBytes),
    );
    const matching = held.filter((one) => nameOf(one).includes(filter.value)).sort((a, b) => +b.watched - +a.watched);
    requests.show(log);
    calls.element.hidden = !door?.outbox;
    calls.show(
      (door?.outbox?.getSnapshot() ?? []).map(({ key, name, args, state, error }) => ({
        key,
        cells: [`${name} ${JSON.stringify(args)}`, error ? `${state}: ${error.message}` : state],
      })),
    );
    lists.show(matching.filter(({ params }) => params).map(line));
    items.show(matching.filter(({ params }) => !params).map(line));
  }

  const host = element('div', { className: 'pagefill-devtools' });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE);
  Object.assign(host.attachShadow({ mode: 'open' }), { adoptedStyleSheets: [sheet] }).append(panel);
  target.append(host);
  const sample = () => {
    if (ratios.push(cache.stats().hitRatio) > SAMPLES) ratios.shift();
    draw();
  };
  const [timer, stop] = [setInterval(sample, INTERVAL), cache.onEvent(note)];
  sample();
  return () => (clearInterval(timer), stop(), host.remove());
}

// An inspector panel. It imports no code of the cache, and reaches it through `INSPECT`.

import { type Held, INSPECT, type Inspection } from '../base/inspect.js';
import type { Cache, CacheEvent } from '../types/index.js';

/** The options of {@link mountDevtools}. */
export interface DevtoolsOptions {
  /** Where to put the panel: `document.body` by default. */
  target?: Element;
  /** Whether it starts open. It does not by default. */
  open?: boolean;
}

const INTERVAL = 1000;
const SAMPLES = 60;
const MAX_ROWS = 100;

const STYLE = `
:host { all: initial; color-scheme: light dark; position: fixed; z-index: 99999; right: 8px; bottom: 8px; }
details { max-width: calc(100vw - 36px); max-height: 70vh; overflow: auto; padding: 6px 10px; border: 1px solid GrayText;
  border-radius: 8px; background: Canvas; color: CanvasText; font: 12px/1.5 system-ui, sans-serif; }
details[open] { width: 560px; }
summary { cursor: pointer; font-weight: 600; }
h2 { margin: 10px 0 2px; font-size: 1em; }
p { margin: 4px 0; }
button, input { margin-right: 6px; font: inherit; }
table { width: 100%; table-layout: fixed; border-spacing: 0; }
td, th { overflow: hidden; text-align: left; text-overflow: ellipsis; white-space: nowrap; }
th:first-child { width: 40%; }
svg { width: 100%; height: 40px; border-bottom: 1px solid GrayText; fill: none; stroke: seagreen; stroke-width: 2; }
polyline { vector-effect: non-scaling-stroke; }`;

type Child = Node | string;

function element<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  properties: object,
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

function table(title: string, head: string[], rows: Child[][]): Node[] {
  const cell = (child: Child) => element('td', { title: typeof child === 'string' ? child : '' }, child);
  const body = rows.slice(0, MAX_ROWS).map((row) => element('tr', {}, ...row.map(cell)));
  const count = rows.length > MAX_ROWS ? `${MAX_ROWS} of ${rows.length}` : rows.length;
  const heads = element('tr', {}, ...head.map((name) => element('th', {}, name)));
  return [element('h2', {}, `${title} (${count})`), element('table', {}, heads, ...body)];
}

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
  const ratios: number[] = [];
  const log: string[][] = [];
  const note = (event: CacheEvent) => {
    if (event.type === 'error') log.unshift([`${event.error.code} error`, event.error.message]);
    if (event.type === 'request')
      log.unshift([
        [event.collection, event.list ?? []].flat().join(' / '),
        event.ids?.join(', ') ?? event.url ?? 'a page',
      ]);
    log.length = Math.min(log.length, MAX_ROWS);
  };
  // A failure reaches the panel as an event.
  const button = (label: string, act: () => Promise<void>) =>
    element('button', { onclick: () => void act().then(draw, draw) }, label);
  const line = ({ collection, name, params, at, stale, watched, stored }: Held) => [
    `${watched ? '● ' : ''}${collection} / ${name} ${params ?? ''}`,
    age(at) + (stale ? ', stale' : ''),
    stored ? 'memory, disk' : 'memory',
    button('Invalidate', () =>
      cache.apply([
        params
          ? { op: 'list-invalidate', collection, list: name, params: JSON.parse(params) as object }
          : { op: 'invalidate', collection, id: name },
      ]),
    ),
  ];

  const [figures, tables] = [element('div', {}), element('div', {})];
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
    button('Clear', () => cache.clear()),
  );
  const panel = element(
    'details',
    { open, ontoggle: () => draw() },
    element('summary', {}, 'pagefill'),
    figures,
    actions,
    tables,
  );

  function draw(): void {
    if (!panel.open) return;
    const stats = cache.stats();
    const inspect = (cache as { [INSPECT]?: () => Inspection | undefined })[INSPECT];
    const { maxMemoryBytes = 0, maxDiskBytes = 0, held = [] } = inspect?.() ?? {};
    const counts = `${stats.memoryHits} from memory, ${stats.diskHits} from disk, ${stats.misses} missed`;
    figures.replaceChildren(
      element('h2', {}, `Hit ratio ${Math.round(stats.hitRatio * 100)}%: ${counts}`),
      plot(ratios),
      budget('Memory', stats.memoryBytes, maxMemoryBytes),
      budget(stats.storage === 'memory' ? 'Disk (not in use)' : 'Disk', stats.diskBytes, maxDiskBytes),
    );
    // Drawing the tables again would take the keyboard's place in them.
    if (tables.querySelector(':focus-visible')) return;
    const matching = held.filter(({ collection, name, params }) =>
      `${collection} / ${name} ${params ?? ''}`.includes(filter.value),
    );
    const part = (title: string, all: Held[]) => {
      const rows = all.sort((a, b) => +b.watched - +a.watched).map((one, index) => (index < MAX_ROWS ? line(one) : []));
      return table(title, ['Name (● watched)', 'Age', 'Level', ''], rows);
    };
    tables.replaceChildren(
      ...table('Requests', ['For', 'IDs or URL'], log.slice(0, 20)),
      ...part(
        'Lists',
        matching.filter(({ params }) => params),
      ),
      ...part(
        'Items',
        matching.filter(({ params }) => !params),
      ),
    );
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

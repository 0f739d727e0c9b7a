// The same browsing under three strategies, measured as it happens.

import { useEffect, useState } from 'react';
import { seeded, SORTS } from '../feature.js';
import { usePlace } from './address.js';
import { Message, Pager, SearchControls } from './controls.js';
import { kilobytes, reasonOf } from './network.js';
import { Plot } from './plot.js';
import { follow, type Place, type Shown, SIZE, STRATEGIES } from './strategies.js';

const SHOWN_ROWS = 8;
const TOUR_PAUSE = 500;
const TOUR_SEARCHES = ['', 'api', 'css', 'element'];
/** After this many page views, the tour stops by itself. */
const TOUR_LENGTH = 120;
const LOADING: Shown = { rows: [], isFull: false };

const random = seeded(3);
const another = <T,>(values: readonly T[], now: T) =>
  values.filter((value) => value !== now)[Math.floor(random() * (values.length - 1))]!;

/** Mostly the next page, and now and then the one before, another sort or another search. */
function step(place: Place, hasNext: boolean): Place {
  const roll = random();
  if (roll < 0.75 && hasNext) return { ...place, page: place.page + (roll < 0.6 || place.page === 1 ? 1 : -1) };
  if (roll < 0.87) return { ...place, sort: another(SORTS, place.sort), page: 1 };
  return { ...place, q: another(TOUR_SEARCHES, place.q), page: 1 };
}

const millis = (value: number) => `${Math.round(value)} ms`;

/** After a page view: each strategy's bytes so far, and its wait for a full page. */
type Sample = { bytes: number; wait: number }[];

/** Shows a place under every strategy, until `signal` aborts. Resolves once all have their rows. */
function visit(place: Place, signal: AbortSignal, show: (strategy: number, shown: Shown) => void): Promise<Sample> {
  const began = performance.now();
  const wait = (strategy: (typeof STRATEGIES)[number], index: number) =>
    new Promise<number>((resolve) =>
      strategy.visit(place, signal, (shown) => {
        if (shown.isFull) resolve(performance.now() - began);
        if (!signal.aborted) show(index, shown);
      }),
    );
  return Promise.all(STRATEGIES.map(wait)).then((waits) =>
    waits.map((wait, index) => ({ wait, bytes: STRATEGIES[index]!.meter.bytes })),
  );
}

/** They outlive the panel, as the caches do. */
const samples: Sample[] = [];

function meanWait(strategy: number, upTo: number): number {
  const waits = samples.slice(0, upTo).map((sample) => sample[strategy]!.wait);
  return waits.reduce((sum, wait) => sum + wait, 0) / (waits.length || 1);
}

function change(ours: number, theirs: number): string {
  const percent = Math.round(100 * (1 - ours / (theirs || 1)));
  return percent ? `${Math.abs(percent)}% ${percent > 0 ? 'less' : 'more'}` : 'as much';
}

function verdict(): string {
  const [, pageCache, pagefill] = samples.at(-1) ?? [];
  if (!pageCache || !pagefill) return 'No page has been viewed yet.';
  const [waited, downloaded] = [
    change(meanWait(2, Infinity), meanWait(1, Infinity)),
    change(pagefill.bytes, pageCache.bytes),
  ];
  return `Beside the page cache, you waited ${waited} with pagefill, and downloaded ${downloaded}.`;
}

export function Compare() {
  const [place, setPlace] = usePlace();
  const [isTouring, setTouring] = useState(
    () => !location.hash.includes('?') && !matchMedia('(prefers-reduced-motion)').matches,
  );
  const [shown, setShown] = useState(STRATEGIES.map(() => LOADING));
  const [visited, setVisited] = useState<Place>();
  const [attempts, setAttempts] = useState(0);
  const hasNext = shown.some(({ rows }) => rows.length === SIZE);
  const error = shown.find(({ error }) => error)?.error;

  useEffect(follow, []);

  useEffect(() => {
    const leaving = new AbortController();
    void visit(place, leaving.signal, (strategy, rows) => setShown((all) => all.with(strategy, rows))).then(
      (sample) => {
        if (samples.push(sample) === TOUR_LENGTH) setTouring(false);
        if (!leaving.signal.aborted) setVisited(place);
      },
    );
    return () => leaving.abort();
  }, [place, attempts]);

  useEffect(() => {
    const next = () => setPlace(step(place, hasNext), { replace: true });
    const timer = isTouring && visited === place ? setTimeout(next, TOUR_PAUSE) : undefined;
    return () => clearTimeout(timer);
  }, [isTouring, visited, place, hasNext, setPlace]);

  const go = (next: Place) => (setTouring(false), setPlace(next));
  const isEmpty = shown.every(({ rows, isFull }) => isFull && !rows.length);
  return (
    <>
      <div className="bar">
        <button name="tour" onClick={() => setTouring(!isTouring)}>
          {isTouring ? 'Pause the tour' : 'Browse for me'}
        </button>
        <SearchControls search={place} onChange={(search) => go({ ...search, page: 1 })} />
        <Pager page={place.page} hasNext={hasNext} onChange={(page) => go({ ...place, page })} />
      </div>
      <Message
        text={error ? reasonOf(error) : isEmpty ? 'Nothing matches.' : ''}
        onRetry={error ? () => setAttempts(attempts + 1) : undefined}
      />
      <div className="columns">
        {STRATEGIES.map(({ name, meter }, index) => (
          <section key={name} className={`strategy-${index}`}>
            <h2>{name}</h2>
            <p>
              <b data-bytes={meter.bytes}>{kilobytes(meter.bytes)}</b>{' '}
              <span>{millis(meanWait(index, Infinity))} to rows</span>
            </p>
            <ol>
              {Array.from({ length: SHOWN_ROWS }, (_, place) => {
                const { rows, isFull, error } = shown[index]!;
                const row = rows[place];
                return (
                  <li key={place} className={row?.source ?? (isFull || error ? 'blank' : 'skeleton')}>
                    {row?.name}
                  </li>
                );
              })}
            </ol>
          </section>
        ))}
      </div>
      <div className="plots">
        <Plot
          title="Bytes so far"
          format={kilobytes}
          lines={STRATEGIES.map((_, index) => samples.map((sample) => sample[index]!.bytes))}
        />
        <Plot
          title="Mean time to a full page"
          format={millis}
          lines={STRATEGIES.map((_, index) => samples.map((_, step) => meanWait(index, step + 1)))}
        />
      </div>
      <p className="note">
        Pages of {SIZE} rows, of which the first {SHOWN_ROWS} are shown. All three start empty, and check with the
        backend on every view. Both caches read one page ahead. pagefill’s bytes include its change stream. Green rows
        came from memory, and orange ones from the network.
      </p>
      <p className="verdict">{verdict()}</p>
    </>
  );
}

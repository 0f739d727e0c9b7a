// The same browsing under three strategies, measured as it happens.

import { useEffect, useReducer, useState } from 'react';
import { seeded, SORTS } from '../feature.js';
import { type Place, usePlace } from './address.js';
import { Message, Pager, SearchControls } from './controls.js';
import { kilobytes, reasonOf } from './network.js';
import { Plot } from './plot.js';
import { PAST_THE_END } from './rows.js';
import { follow, type Shown, SIZE, STRATEGIES } from './strategies.js';

const SHOWN_ROWS = 8;
const TOUR_PAUSE = 500;
const TOUR_SEARCHES = ['', 'element'];
/** The rule answers the first from a wider list, and every sort of the last, which is short enough to be held whole. */
const TOUR_AREAS = ['', 'api', 'manifests'];
/** After this many page views, the tour stops by itself. */
const TOUR_LENGTH = 120;
const LOADING: Shown = { rows: [], isFull: false };

const random = seeded(3);
const another = <T,>(values: readonly T[], now: T) =>
  values.filter((value) => value !== now)[Math.floor(random() * (values.length - 1))]!;

/** Mostly the next page, and now and then the one before, another sort, area or search. */
function step(place: Place, hasNext: boolean): Place {
  const roll = random();
  if (roll < 0.75 && hasNext) return { ...place, page: place.page + (roll < 0.6 || place.page === 1 ? 1 : -1) };
  if (roll < 0.85) return { ...place, sort: another(SORTS, place.sort), page: 1 };
  if (roll < 0.96) return { ...place, q: '', area: another(TOUR_AREAS, place.area), page: 1 };
  return { ...place, area: '', q: another(TOUR_SEARCHES, place.q), page: 1 };
}

const millis = (value: number) => `${Math.round(value)} ms`;

/** After a page view: each strategy's bytes and requests so far, and its wait for a full page. */
type Sample = { bytes: number; requests: number; wait: number }[];

const metered = (waits: number[]): Sample =>
  STRATEGIES.map(({ meter: { bytes, requests } }, index) => ({ bytes, requests, wait: waits[index]! }));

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
  return Promise.all(STRATEGIES.map(wait)).then(metered);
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

function verdict([, pageCache, pagefill]: Sample): string {
  if (!samples.length || !pageCache || !pagefill) return 'No page has been viewed yet.';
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

  // The cards, the plot and the sentence all take this one reading. Bytes also come between page views.
  const now = metered(samples.at(-1)?.map(({ wait }) => wait) ?? []);
  const [, tick] = useReducer((count: number) => count + 1, 0);

  useEffect(follow, []);

  useEffect(() => {
    const [timer, retry] = [setInterval(tick, 500), () => setAttempts((count) => count + 1)];
    if (error) addEventListener('online', retry);
    return () => (clearInterval(timer), removeEventListener('online', retry));
  }, [error]);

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
        <SearchControls place={place} go={go} />
        <Pager place={place} hasNext={hasNext} go={go} />
      </div>
      <Message
        text={error ? reasonOf(error) : !isEmpty ? '' : place.page > 1 ? PAST_THE_END : 'Nothing matches.'}
        onRetry={error ? () => setAttempts(attempts + 1) : undefined}
      />
      <div className="columns">
        {STRATEGIES.map(({ name }, index) => (
          <section key={name} className={`strategy-${index}`}>
            <h2>{name}</h2>
            <p>
              <b data-bytes={now[index]!.bytes}>{kilobytes(now[index]!.bytes)}</b>{' '}
              <span>Requests: {now[index]!.requests}</span> <span>{millis(meanWait(index, Infinity))} to rows</span>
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
          lines={STRATEGIES.map((_, index) =>
            samples.map((sample, step) => (samples[step + 1] ? sample : now)[index]!.bytes),
          )}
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
      <p className="verdict">{verdict(now)}</p>
    </>
  );
}

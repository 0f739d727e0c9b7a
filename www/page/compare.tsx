// The same browsing under three strategies, measured as it happens.

import { useEffect, useRef, useState } from 'react';
import { popular, seeded, SORTS } from '../feature.js';
import { Pager, SearchControls } from './controls.js';
import { kilobytes } from './network.js';
import { Plot } from './plot.js';
import { type Place, type Shown, SIZE, STRATEGIES } from './strategies.js';

const SHOWN_ROWS = 8;
const TOUR_PAGES = 8;
const TOUR_PAUSE = 400;
/** After this many page views, the tour stops by itself. */
const TOUR_LENGTH = 120;

const random = seeded(3);
const somewhere = (): Place => ({
  sort: SORTS[popular(random, SORTS.length)]!,
  q: '',
  page: 1 + popular(random, TOUR_PAGES),
});
const millis = (value: number) => `${Math.round(value)} ms`;

/** After a page view: each strategy's bytes so far, and its wait for a full page, if it got one. */
type Sample = { bytes: number; wait: number | undefined }[];

function visit(place: Place, show: (strategy: number, rows: Shown) => void): Promise<Sample> {
  const began = performance.now();
  return Promise.all(
    STRATEGIES.map(async (strategy, index) => {
      let wait: number | undefined;
      const visiting = strategy.visit(place, (rows, isFull) => {
        if (isFull) wait ??= performance.now() - began;
        show(index, rows);
      });
      // Offline, a strategy shows what it has.
      await visiting.catch(() => {});
      return { bytes: strategy.meter.bytes, wait };
    }),
  );
}

/** They outlive the panel, as the caches do. */
const samples: Sample[] = [];

function meanWait(strategy: number, upTo: number): number {
  const waits = samples.slice(0, upTo).flatMap((sample) => sample[strategy]!.wait ?? []);
  return waits.reduce((sum, wait) => sum + wait, 0) / (waits.length || 1);
}

export function Compare() {
  const [place, setPlace] = useState<Place>({ sort: 'votes', q: '', page: 1 });
  const [isTouring, setTouring] = useState(() => !matchMedia('(prefers-reduced-motion)').matches);
  const [shown, setShown] = useState<Shown[]>(STRATEGIES.map(() => []));
  const [visited, setVisited] = useState<Place>();
  const current = useRef(place);

  useEffect(() => {
    current.current = place;
    const show = (strategy: number, rows: Shown) =>
      current.current === place && setShown((all) => all.with(strategy, rows));
    void visit(place, show).then((sample) => {
      if (samples.push(sample) === TOUR_LENGTH) setTouring(false);
      if (current.current === place) setVisited(place);
    });
  }, [place]);

  useEffect(() => {
    const timer = isTouring && visited === place ? setTimeout(() => setPlace(somewhere()), TOUR_PAUSE) : undefined;
    return () => clearTimeout(timer);
  }, [isTouring, visited, place]);

  const go = (change: Partial<Place>) => (setTouring(false), setPlace({ ...place, page: 1, ...change }));
  return (
    <>
      <div className="bar">
        <button name="tour" onClick={() => setTouring(!isTouring)}>
          {isTouring ? 'Pause the tour' : 'Browse for me'}
        </button>
        <SearchControls search={place} onChange={(search) => go({ ...search, page: 1 })} />
        <Pager page={place.page} hasNext={shown[2]!.length === SIZE} onChange={(page) => go({ page })} />
      </div>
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
                const row = shown[index]![place];
                return (
                  <li key={place} className={row?.source ?? 'skeleton'}>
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
        backend on every view. Green rows came from memory, and orange ones from the network.
      </p>
    </>
  );
}

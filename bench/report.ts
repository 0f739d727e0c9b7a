// Turns results into the tables and the plot of docs/benchmarks.md.

export interface Result {
  work: string;
  /** What was measured, in words. */
  figures: string;
  ratio: number;
  /** How the ratio is worded, with `#` in its place. */
  unit: string;
  atLeast?: number;
  atMost?: number;
}

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1]!;

export const rounded = (value: number): string => value.toLocaleString('en', { maximumSignificantDigits: 3 });

export const isMet = ({ ratio, atLeast = -Infinity, atMost = Infinity }: Result): boolean =>
  ratio >= atLeast && ratio <= atMost;

/** How much worse than its baseline a ratio may be before that is taken for more than noise. */
const TOLERANCE = { time: 1.5, count: 1.1 };

/** What a result is called among the baselines. Some works are measured against several peers. */
export const nameOf = ({ work, atLeast, atMost }: Result): string => `${work} (target ${atLeast ?? atMost})`;

export const hasTarget = ({ atLeast, atMost }: Result): boolean => (atLeast ?? atMost) !== undefined;

/** Whether a result is clearly worse than `baseline`. One that has none yet must meet its target. */
export function hasRegressed(result: Result, baseline: number | undefined): boolean {
  if (baseline === undefined) return !isMet(result);
  const worse = result.atLeast === undefined ? result.ratio / baseline : baseline / result.ratio;
  return worse > TOLERANCE[/ ms\b/.test(result.figures) ? 'time' : 'count'];
}

export function row(result: Result): string {
  const { work, figures, ratio, unit, atLeast, atMost } = result;
  const bound = atLeast !== undefined ? `≥ ${atLeast}` : atMost !== undefined ? `≤ ${atMost}` : '';
  const target = bound && `${bound}: ${isMet(result) ? 'met' : '**missed**'}`;
  return `| ${work} | ${figures} | ${unit.replace('#', rounded(ratio))} | ${target} |`;
}

export const table = (results: Result[]): string =>
  ['| Work | Measured | Result | Target |', '|---|---|---|---|', ...results.map(row)].join('\n');

/** For each count of stored items, each peer's time. */
export type Reloads = Map<number, [peer: string, time: number][]>;

/** Bars on a logarithmic scale. */
export function plot(reloads: Reloads): string {
  const [left, step, decade] = [170, 20, 190];
  const x = (time: number) => Math.max(Math.log10(time / 5) * decade, 1);
  const parts: string[] = [];
  let y = 0;
  for (const [items, times] of reloads) {
    parts.push(
      `<text x="10" y="${(y += 1.5 * step)}" font-weight="bold">Reload to a full page, ${rounded(items)} items stored (log scale)</text>`,
    );
    for (const [peer, time] of times.toSorted((a, b) => a[1] - b[1])) {
      y += step;
      parts.push(
        `<text x="${left - 8}" y="${y}" text-anchor="end">${peer}</text>`,
        `<rect x="${left}" y="${y - 12}" width="${x(time).toFixed()}" height="15" fill="${peer === 'pagefill' ? '#0a7a45' : '#aab2bb'}"/>`,
        `<text x="${(left + x(time) + 6).toFixed()}" y="${y}">${rounded(time)} ms</text>`,
      );
    }
  }
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="760" height="${y + step}" font-family="sans-serif" font-size="13">`;
  return [svg, '<rect width="100%" height="100%" fill="#fff"/>', ...parts, '</svg>\n'].join('\n');
}

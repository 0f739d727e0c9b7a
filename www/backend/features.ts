// The features of @mdn/browser-compat-data (CC0), with simulated votes.

import { createRequire } from 'node:module';
import type { BrowserName, CompatData, CompatStatement, Identifier } from '@mdn/browser-compat-data';
import { type Feature, seeded, STATUSES } from '../feature.js';

const { browsers, __meta, ...areas } = createRequire(import.meta.url)('@mdn/browser-compat-data') as CompatData;

export const DATA_VERSION = __meta.version;

function* walk({ __compat, ...children }: Identifier, path: string[]): Generator<[string, CompatStatement]> {
  if (__compat) yield [path.join('.'), __compat];
  for (const [key, child] of Object.entries(children)) yield* walk(child, [...path, key]);
}

function firstRelease({ support }: CompatStatement): string | null {
  const days = Object.entries(support).flatMap(([browser, statements]) =>
    [statements].flat().flatMap(({ version_added: version }) => {
      return browsers[browser as BrowserName].releases[String(version).replace('≤', '')]?.release_date ?? [];
    }),
  );
  return days.sort()[0] ?? null;
}

/** All the features. Each one's ID is its index. */
export function loadFeatures(version: number): Feature[] {
  const random = seeded(1);
  const all = [...walk(areas, [])];
  return all.map(([name, compat], id) => ({
    id,
    version,
    name,
    area: name.split('.')[0]!,
    description:
      compat.description
        ?.replace(/<\/?(code|a)\b[^>]*>/g, '')
        .replaceAll('&lt;', '<')
        .replaceAll('&gt;', '>') ?? '',
    released: firstRelease(compat),
    deprecated: compat.status?.deprecated ?? false,
    support: compat.support,
    docs: compat.mdn_url ?? null,
    votes: Math.floor(-40 * Math.log(random())),
    // 7919 is a prime, so this shuffles them.
    votedAt: (id * 7919) % all.length,
    status: STATUSES[id % 3]!,
    note: '',
  }));
}

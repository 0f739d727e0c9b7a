// The admin table's export.

import { table } from './messages.js';

/** A spreadsheet would run a cell that starts like a formula, unless an apostrophe leads. */
const cell = (value: string | number | boolean) =>
  `"${String(value)
    .replace(/^[=+\-@\t\r]/, "'$&")
    .replaceAll('"', '""')}"`;

/** Downloads every message, and tells `onProgress` how many it has so far. */
export async function exportCsv(signal: AbortSignal, onProgress: (count: number) => void): Promise<void> {
  const lines = ['id,text,pinned\r\n'];
  for await (const page of table.iterate({}, { size: 200, fresh: true, signal })) {
    lines.push(...page.map(({ id, text, pinned }) => `${[id, text, pinned].map(cell).join()}\r\n`));
    onProgress(lines.length - 1);
  }
  const href = URL.createObjectURL(new Blob(lines, { type: 'text/csv' }));
  Object.assign(document.createElement('a'), { href, download: 'messages.csv' }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
